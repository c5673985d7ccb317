// The error messages that the console puts into its own words.

/**
 * Patterns of English, each with the key of its rewording. Those that start with `row:` are the form's own.
 * @type {[RegExp, string][]}
 */
export const KNOWN = [
  [/needs the `state` whose time is counted/, 'state'],
  [/^expected a number/, 'number'],
  [/^expected (a whole number|u\d+|usize)/, 'whole'],
  [/(?:from|between) (?<low>-?\d+) (?:to|and) (?<high>\d+)$/, 'range'],
  [/is not a duration/, 'period'],
  [/is not a (time )?zone/, 'zone'],
  [/^missing field `key`: name a source/, 'source'],
  [/^missing field/, 'missing'],
  [/is a database, so give a query/, 'sql'],
  [/is an HTTP service, so give a `path`/, 'path'],
  [/^row: no name/, 'row_name'],
  [/^row: no value/, 'row_value'],
  [/^row: name twice/, 'row_twice'],
  [/^row: two filters/, 'two_filters'],
  [/^`where` has no field `(?<name>.*)` here: use (?<names>.*)/, 'where_field'],
  [/^unknown connection|^there is no table \[connections|^`connection` must name/, 'connection'],
  [/^a plan needs either/, 'plan'],
  [/^a playlist needs/, 'playlist'],
  [/^a mapping needs either/, 'mapping'],
  [/^unknown panel `(?<name>[^`]*)`/, 'panel'],
  [/^unknown screen `(?<name>[^`]*)`/, 'screen'],
  [/is not among the uploads/, 'upload_gone'],
  [/is not an SVG, PNG/, 'picture'],
  [/^the body is over this route's limit/, 'large'],
  [/^there may be (?<count>\d+) uploads, of (?<size>\d+) MiB/, 'uploads'],
  [/^the published wall shows this upload/, 'in_use'],
  [/^that is not the console's token/, 'token'],
  [/^too many wrong tokens; try again in (?<seconds>\d+)/, 'wait'],
  [/^sign in to the console/, 'signed_out'],
  [/^a notice has 1 to (?<count>\d+)/, 'notice'],
  [/^the end must be after/, 'end'],
  [/^there may be (?<count>\d+) notices/, 'notices'],
  [/^no \w+ job has this id/, 'job'],
  [/^no open alarm/, 'alarm'],
  [/^that is not a file that the console has exported/, 'bundle'],
];
