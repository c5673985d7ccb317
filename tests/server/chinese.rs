//! Faults in Chinese, for the doctor and beside the English that programs read.

use tempfile::TempDir;

use crate::support::*;

/// Redis's own words, which stay.
const THEIRS: &str = "invalid username-password pair or user is disabled";

/// No three English words in a row, outside `code`.
#[track_caller]
fn assert_chinese(text: &str) {
    let ours = text.replace(THEIRS, "…");
    let prose = Vec::from_iter(ours.split('`').step_by(2).flat_map(|part| part.split(' ')));
    let is_word = |word: &&str| !word.is_empty() && word.bytes().all(|c| c.is_ascii_alphabetic());
    assert_eq!(prose.windows(3).find(|three| three.iter().all(is_word)), None, "{text}");
    assert!(!text.is_ascii(), "{text}");
}

/// The exit code, and all that it prints.
fn run_in(locale: &[(&str, &str)], arguments: &[&str], config: &str) -> (i32, String) {
    let dir = TempDir::new().unwrap();
    std::fs::write(dir.path().join("keywall.toml"), config).unwrap();
    let output = keywall(&dir).envs(locale.to_vec()).args(arguments).finish("");
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

const ZH: (&str, &str) = ("LANG", "zh_CN.UTF-8");

#[test]
fn the_doctor_follows_its_flag_then_the_settings_then_the_locale() {
    let redis = Redis::start();
    let url = redis.url();
    let is_chinese = |locale: &[(&str, &str)], flags: &[&str], config| {
        let (code, report) =
            run_in(locale, &[&["doctor", "--redis", &url], flags].concat(), config);
        assert_eq!(code, 0, "{report}");
        assert_eq!(report.starts_with("\n配置\n"), report.ends_with("未发现故障。\n"), "{report}");
        !report.ends_with("No faults found.\n")
    };
    assert!(!is_chinese(&[], &[], ""));
    assert!(is_chinese(&[ZH], &[], ""));
    assert!(is_chinese(&[ZH, ("LC_ALL", "")], &[], ""));
    assert!(!is_chinese(&[ZH, ("LC_ALL", "C")], &[], ""));
    assert!(!is_chinese(&[ZH], &[], "language = 'en'"));
    assert!(is_chinese(&[], &[], "language = 'zh'"));
    assert!(is_chinese(&[], &["--language", "zh"], "language = 'en'"));

    let wall = Keywall::on(&url).start();
    wall.put("wall", json!({ "revision": 0, "wall": { "language": "zh" } })).expect(200);
    assert!(is_chinese(&[], &[], ""));
    assert!(!is_chinese(&[], &["--language", "en"], ""));
}

#[test]
fn the_doctor_tells_each_fault_in_chinese() {
    let mut redis = Redis::start();
    let mut broker = Broker::start();
    let robot = Robot::start();
    redis.run("MSET text words elsewhere 1 hits:a -1");
    redis.run("MOVE elsewhere 4");
    redis.run("HSET hash a b");
    for (topic, payload) in [("lab/t", "21.5"), ("lab/availability", "online"), ("lab/broken", "{")]
    {
        broker.publish_with(&["-s", "-r"], topic, payload);
    }
    let config = format!(
        "connections.app.url = 'redis://127.0.0.1:{}'\n\
         panels.a = {{ kind = 'readings', key = 'text' }}\n\
         panels.b = {{ kind = 'stat', key = 'elsewhere' }}\n\
         panels.c = {{ kind = 'bars', key = 'hash' }}\n\
         panels.d = {{ kind = 'stat', key = '园区:访客' }}\n\
         panels.e = {{ kind = 'views', prefix = 'hits:' }}\n{}",
        free_port(),
        robot.table("dingtalk")
    );
    let url = redis.url();
    let mqtt = broker.url();
    let has = |url: &str, findings: &[&str]| {
        let arguments = ["doctor", "--redis", url, "--mqtt", &mqtt, "--sample", "2s"];
        let (code, report) = run_in(&[ZH], &arguments, &config);
        assert_eq!(code, 1, "{report}");
        assert_chinese(&report);
        findings.iter().for_each(|finding| assert_has(&report, finding));
    };
    has(
        &url,
        &[
            "  故障   text 的类型不对：是 string，应为 list\n",
            "elsewhere 在 4 号库，而 keywall 读取的是 0 号库\n         → 请在 --redis 地址末尾加上 /4",
            "hash 是 hash 类型，各行包含字段 name, value。各行的 `value` 都不是数字",
            "园区:访客 不存在",
            "hits:a 小于 0",
            "[connections.app] 的 `url` 中的主机和端口正确",
            "未设置 `language`",
            "lab/t → 设备 lab：t = 21.5（保留消息",
            "lab/broken 被拒收：JSON 格式错误：对象不完整（第 1 行第 1 列）",
        ],
    );
    broker.process.kill();
    redis.run("CONFIG SET requirepass right");
    has(&url.replace("//", "//:wrong@"), &["Redis 拒绝了用户名或密码", "故障   MQTT 服务器"]);
    has(&url, &["Redis 需要密码"]);
    redis.process.kill();
    has(&url, &["Redis 无法连接：连接被拒绝", "发现 3 处故障"]);
}

#[test]
fn a_mistake_in_the_file_is_told_in_the_language_that_the_file_names() {
    for (mistake, told) in [
        ("titel = 'a'", "未知的配置项 `titel`，是否应为 `title`？"),
        ("title = “大厅”", "此行含有中文引号或弯引号"),
        ("title = 5", "应为文本"),
        ("devices.a.silent_after = 'soon'", "也可写 \"never\""),
        ("panels.a = { kind = 'table', key = 'a', by = 'b' }", "`by` 需配合 `reduce`"),
    ] {
        let (code, report) = run_in(&[], &["doctor"], &format!("language = 'zh'\n{mistake}"));
        assert_eq!(code, 1, "{report}");
        assert_has(&report, "keywall.toml 第 2 行：");
        assert_has(&report, told);
        assert_chinese(&report);
    }
}

#[test]
fn programs_keep_their_english_and_may_ask_for_chinese_beside_it() {
    let (redis, wall) =
        Keywall::with_redis("language = 'zh'\npanels.a = { kind = 'readings', key = 'text' }");
    redis.run("SET text words");
    let message = wall.wait_for_state("a", "error");
    assert_eq!(message["reason"], "the key text has the wrong type: a string, not a list");
    assert_eq!(message["reason_zh"], "键 text 的类型不对：是 string，应为 list");
    wall.process.wait_for_log("panel a: the key text has the wrong type");

    let mut refusal = wall.get("wall/revisions/9").expect(404);
    assert_eq!(
        refusal,
        json!({ "title": "Not Found", "status": 404, "detail": "no such revision is kept" })
    );
    refusal["detail_zh"] = "该版本已不再保留".into();
    assert_eq!(
        wall.with("accept-language", "zh-CN,en;q=0.5").get("wall/revisions/9").expect(404),
        refusal
    );
}

#[test]
fn chat_messages_follow_the_locale_where_no_language_is_set() {
    let robot = Robot::start();
    let trial = || run_in(&[ZH], &["notify", "test"], &robot.table("wecom"));
    assert_eq!(trial(), (0, "正常   wecom 已收到测试消息\n".into()));
    assert_has(robot.text("wecom", 0), "【测试】本大屏的告警将发送到这里");
    robot.set(Mood::Refusing);
    let (code, report) = trial();
    assert_eq!(code, 1);
    assert_has(&report, "故障   wecom：对方返回 200 OK：");
    assert_has(&report, "1 个接收端未收到测试消息");
}

#[test]
fn backups_speak_the_language_of_the_settings() {
    let wall = Setup::new("serve").config("language = 'zh'").start();
    wall.post("readings", reading("a", 1)).expect(200);
    let said = |arguments: &[&str]| {
        let output = keywall(&wall.dir).args(arguments).finish("");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert_has(said(&["backup", "a"]), "备份到 a，共 ");
    assert_has(said(&["restore", "a"]), "未作任何改动；如需覆盖，请加 --overwrite");
    assert_has(said(&["restore", "keywall.toml"]), "无法恢复 keywall.toml：这不是本版本");
    assert_has(said(&["restore", "a", "--overwrite"]), "个键：读数");
}
