// A private MariaDB, for the browser tests and the benchmarks.

import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { Server, runToEnd, waitFor } from './servers.js';

/** The database `mes`, and the user that `settings` log in as. */
export const CREATE_MES = `
CREATE DATABASE mes CHARACTER SET utf8mb4;
CREATE USER wall@'127.0.0.1' IDENTIFIED BY 'secret';
GRANT SELECT ON mes.* TO wall@'127.0.0.1';
`;

/** It logs each statement that it is sent. */
export class MariaDb extends Server {
  constructor(port) {
    super(port, []);
    this.socket = join(this.dir, 'socket');
    const files = ['--no-defaults', `--datadir=${join(this.dir, 'data')}`, '--innodb-log-file-size=4M'];
    // A server that starts deletes the temporary tables in this folder, whichever server made them.
    files.push(`--tmpdir=${this.dir}`);
    runToEnd('mariadb-install-db', [...files, '--skip-test-db', '--auth-root-authentication-method=normal']);
    this.command = [
      '/usr/sbin/mariadbd',
      ...files,
      `--user=${userInfo().username}`,
      '--bind-address=127.0.0.1',
      `--port=${port}`,
      `--socket=${this.socket}`,
      `--pid-file=${join(this.dir, 'pid')}`,
      '--skip-name-resolve',
      '--general-log',
      `--general-log-file=${join(this.dir, 'statements.log')}`,
    ];
    /** Its table in the settings file. */
    this.settings = `connections.mes.url = "mysql://wall:secret@127.0.0.1:${port}/mes"\n`;
  }

  async start() {
    this.log = '';
    await super.start();
    await waitFor('MariaDB to be ready', () => this.log.includes('ready for connections'));
    return this;
  }

  /** Runs statements as the administrator. */
  run(sql) {
    const client = ['--no-defaults', `--socket=${this.socket}`, '--user=root', '--default-character-set=utf8mb4'];
    return runToEnd('mariadb', [...client, '--execute', sql]);
  }

  /** The lines of the statements so far that hold this text. */
  received(text) {
    const lines = readFileSync(join(this.dir, 'statements.log'), 'utf8').split('\n');
    return lines.filter((line) => line.includes(text));
  }
}
