//! Settings from text to wall, with no server.

use serde_json::{Value as Json, json};

use super::wall::Wall;
use super::{Document, Fault, Merged, Opened, SettingsFile, Source, demo, watch};
use crate::base::{Message, ToMessage};
use crate::panels::{Files, Uploads};

fn open(text: &str) -> Result<Opened, Message> {
    SettingsFile::parse(&Source::default(), text.into(), Files::default(), None)
}

fn file(text: &str) -> SettingsFile {
    open(text).unwrap().file
}

fn mistake_in(text: &str) -> Message {
    open(text).err().unwrap_or_else(|| panic!("{text:?} was accepted"))
}

fn document(json: Json) -> Document {
    serde_json::from_value(json).unwrap()
}

/// The document as it would be stored.
fn publish(file: &SettingsFile, json: Json) -> Result<Json, Fault> {
    let mut document = document(json);
    file.check_for_publication(&mut document, &Uploads::new()).map(|()| json!(document))
}

fn merge(file: &SettingsFile, json: Json) -> Merged {
    file.merge(&document(json), &Uploads::new()).unwrap()
}

fn one_panel(panel: Json) -> Json {
    json!({ "panels": { "p": panel } })
}

fn paths(faults: &[Fault]) -> Vec<String> {
    faults.iter().map(|fault| fault.path.join(".")).collect()
}

#[test]
fn a_mistake_in_the_file_has_its_line_and_the_nearest_name() {
    for (text, expected) in [
        ("\ntitel = 'x'", "line 2: unknown setting `titel`; did you mean `title`?"),
        ("[panel.a]\nkind = 'stat'", "line 1: unknown setting `panel`; did you mean `panels`?"),
        ("[panels.a]\n\nkind = 'stats'", "line 3: unknown kind `stats`; did you mean `stat`?"),
        ("[panels.a]\nknid = 'stat'", "line 2: unknown setting `knid`; did you mean `kind`?"),
        (
            "[panels.devices]\nsilent_afer = '1m'",
            "line 2: unknown setting `silent_afer`; did you mean `silent_after`?",
        ),
        ("[panels.devices]\nsilent_after = 60", "line 2: \"60\" is not a duration"),
        ("\n[panels.a]\nkind = 'stat'", "line 2: missing field `key`"),
        (
            "[screens.a]\nareas = ['reading']",
            "line 2: unknown panel `reading`; did you mean `readings`?",
        ),
        ("\n[screens.a]\ntitle = 'A'", "line 2: missing field `areas`"),
        ("[screens.a]\nareas = ['views queues', 'views']", "line 2: row 2 has 1 cells"),
        ("[screens.a]\nareas = ['views queues', 'views views']", "do not form a rectangle"),
        ("[screens.a]\nareas = ['views']\ncolumns = [1, 2]", "line 3: `areas` calls for 1"),
        (
            "[playlist]\nscreens = [\n'defualt']",
            "line 3: unknown screen `defualt`; did you mean `default`?",
        ),
        ("theme = 'ligth'", "did you mean `light`?"),
        ("[alerts]\nto = 1", "line 1: unknown setting `alerts`; the valid ones are `accent`, `"),
        ("[limits]\nram = 1", "the valid ones are `connections`, `devices`, `lists`, `pages`"),
        ("[panels.a]\nkind = 'gauge'\nkey = 'a'\nmax = -1", "line 4: `max` must be above `min`"),
        ("accent = 'red;x'", "line 1: write the accent as a colour"),
        ("\n[[watch]]\nzset = 'z'", "line 2: a zset needs `score`"),
        (
            "[metrics.t]\nwarn_abov = 1",
            "line 2: unknown setting `warn_abov`; did you mean `warn_above`?",
        ),
        ("[limits]\ndevices = 0", "line 2: 0 is not from 1 to"),
        ("title = 'a'\nTitle = 'b'", "line 2: `title` is set twice"),
        ("[metrics.t]\nscale = 1e999", "line 2: this number is too large"),
        ("title = 'x'\nwrite_token = \"hunter2", "line 2"),
        ("write_token = ['hunter2']", "line 1: expected text"),
        ("[metrics]\nwrite_token = 'hunter2'", "must stand above the first [table]"),
        ("[screens]\nTitle = 'hunter2'", "must stand above the first [table]"),
        ("[panels]\na = 1", "line 2: write each of these as a table, [panels.NAME]"),
        ("[panels.devices]\nlisten = 'hunter2'", "must stand above the first [table]"),
        (
            "[lists.a]\ncommand = 'psql postgres://u:hunter2@db'",
            "line 2: expected a list in [brackets]",
        ),
    ] {
        let said = mistake_in(text).english();
        assert!(said.contains(expected) && !said.contains("hunter2"), "{text:?} gave {said}");
    }
}

#[test]
fn only_what_could_stand_in_a_place_is_offered_there() {
    for (text, valid) in [
        ("theme = 'sepia'", "`dark`, `light`, `showcase`"),
        ("fsync = 'sepia'", "`always`, `everysec`"),
        ("panels.p = { kind = 'gauge', key = 'a', style = 'sepia' }", "`dial`, `ring`"),
        (
            "panels.p = { kind = 'table', key = 'a', columns = [{ states.a.sepia = 1 }] }",
            "`level`, `name`",
        ),
    ] {
        let said = mistake_in(text).english();
        assert!(said.ends_with(&format!("`sepia`; the valid ones are {valid}")), "{said}");
    }
}

#[test]
fn a_character_that_looks_like_another_is_named() {
    for (line, expected) in [
        ("title\u{a0}= 'a'", "a no-break space (U+00A0) at column 6"),
        ("title = 'a\u{a0}b'\u{a0}", "a no-break space (U+00A0) at column 14"),
        ("\u{a0}", "a no-break space (U+00A0) at column 1"),
        ("[panels.a]\u{202f}# note", "a no-break space (U+202F) at column 11"),
        ("\u{3000}title = 'a'", "a full-width space (U+3000) at column 1"),
        ("title =\u{2003}'a'", "an unusual space (U+2003) at column 8"),
        ("ti\u{200b}tle = 'a'", "an invisible character (U+200B) at column 3"),
        ("\u{feff}title = 'a'", "an invisible character (U+FEFF) at column 1"),
        ("title = “大厅”", "a Chinese or curly quotation mark"),
        ("title = \"大厅”", "a Chinese or curly quotation mark"),
        ("title = 「大厅」", "a Chinese or curly quotation mark"),
        ("displays = ['a'，'b']", "a full-width comma"),
        ("title＝'a'", "a full-width sign"),
        ("【panels.a】", "a full-width bracket"),
        ("readings_length = ５", "５ at column 19: use the plain 5"),
        ("metrics.t.scale = −1", "− at column 19: use the plain -"),
        ("＃ note", "＃ at column 1: use the plain #"),
    ] {
        let said = mistake_in(&format!("theme = 'dark'\n{line}\n")).english();
        assert!(said.contains(&format!("line 2: this line has {expected}")), "{line}: {said}");
    }
    for line in ["title = '“a”，\u{a0}' x", "title = \"\\\"，\" x", "title = x # “a”\u{a0}"]
    {
        assert!(!mistake_in(line).english().contains("this line has"), "{line}");
    }
}

#[test]
fn what_serde_and_the_toml_parser_say_is_in_chinese_too() {
    for (text, expected) in [
        ("title = 1", "应为文本"),
        ("open_writes = 1", "true 或 false"),
        ("panels.p = { kind = 'plan', key = 'a', pins.a = [1] }", "2 项"),
        ("panels.devices.silent_after = 60", "不是"),
        ("titel = 'a'", "未知的配置项 `titel`，是否应为 `title`？"),
        ("title\u{a0}= 'a'", "不换行空格"),
        ("a = 1\na = 2", "配置项重复"),
        ("a", "配置项没有值"),
        ("a = b", "文本须加英文引号"),
        ("[a", "表名没有闭合"),
        ("a = [1", "列表没有闭合"),
        ("a = { b = 1", "内联表没有闭合"),
        ("a = [\"a\" \"b\"]", "缺少逗号"),
        ("a = \"b\" c", "有多余的内容"),
        ("logo = \"C:\\data\"", "路径请改用英文单引号"),
        ("logo = \"C:\\Users\"", "路径请改用英文单引号"),
        ("title = \"a", "引号没有闭合"),
        ("title = 'a", "引号没有闭合"),
        ("[panels.订单]", "名称须加英文引号"),
        ("a = { b = 1 c = 2 }", "缺少逗号"),
        ("panels.a.kind = table", "文本须加英文引号"),
        ("open_writes = True", "小写的 true"),
        ("listen = 0.0.0.0:1", "文本须加英文引号"),
        ("timezone = +08:00", "文本须加英文引号"),
        ("prefix = 010", "文本须加英文引号"),
        ("[notify]", "写成 [[notify]]"),
        ("readings_length = 2.5", "整数"),
    ] {
        let said = mistake_in(text).chinese();
        assert!(said.contains(expected), "{text:?} gave {said}");
    }
}

#[test]
fn names_are_normalised_wherever_they_stand_and_the_users_own_are_not() {
    let messy = json!({
        "THEME": "Light",
        "Panels": { "Orders": {
            "Kind": "Table", "KEY": "A-b", "where": { "Warn-Above": "SUM" },
            "columns": ["Unit", { "Field": "Kw", "warnAbove": 1, "Format": "Percent" }],
        } },
        "screens": { "Hall": { "Areas": ["Readings, orders"] } },
        "playlist": { "screens": ["hall"] },
    });
    let clean = json!({
        "theme": "light",
        "panels": { "Orders": {
            "kind": "table", "key": "A-b", "where": { "Warn-Above": "SUM" },
            "columns": ["Unit", { "field": "Kw", "warn_above": 1, "format": "percent" }],
        } },
        "screens": { "Hall": { "areas": ["readings, Orders"] } },
        "playlist": { "screens": ["Hall"] },
    });
    assert_eq!(json!(file(&toml::to_string(&messy).unwrap()).entries), clean);
    assert_eq!(publish(&file(""), messy).unwrap(), clean);
}

#[test]
fn any_number_of_names_may_have_another_spelling() {
    let devices = (0..1000).map(|n| (format!("d{n}"), json!({ "silent-after": "1m" })));
    let settings = json!({ "devices": Json::from_iter(devices) });
    let in_file = json!(file(&toml::to_string(&settings).unwrap()).entries);
    assert_eq!(in_file["devices"]["d999"], json!({ "silent_after": "1m" }));
    assert_eq!(publish(&file(""), settings).unwrap(), in_file);
}

#[test]
fn a_file_may_write_one_section_in_several_ways() {
    let text = "[Panels.views]\n[[mapping]]\ntopic = 'a'\n[panels.queues]\n\
        [[Mapping]]\ntopic = 'b'\n[[mapping]]\ntopic = 'c'";
    let topics = ["a", "b", "c"].map(|topic| json!({ "topic": topic }));
    let expected = json!({ "panels": { "views": {}, "queues": {} }, "mapping": topics });
    assert_eq!(json!(file(text).entries), expected);
}

#[test]
fn a_mistake_in_a_document_has_the_path_of_its_field() {
    let stat =
        |name: &str, value: Json| one_panel(json!({ "kind": "stat", "key": "a", name: value }));
    let nested = (0..9).fold(json!(1), |inner, _| json!([inner]));
    for (document, path, cause) in [
        (stat("warn_above", json!("high")), "panels.p.warn_above", "a number"),
        (stat("Warn-Above", json!("high")), "panels.p.Warn-Above", "a number"),
        (stat("KEY", json!("b")), "panels.p.KEY", "set twice"),
        (stat("colour", json!(1)), "panels.p.colour", "unknown setting"),
        (stat("connection", json!("none")), "panels.p.connection", "none"),
        (stat("scale", json!(0)), "panels.p.scale", "every value 0"),
        (stat("by", json!("b")), "panels.p.by", "needs `reduce`"),
        (one_panel(json!({ "kind": "stat" })), "panels.p.key", "missing field"),
        (one_panel(json!({ "kind": "gauge", "key": "a", "max": -1 })), "panels.p.max", "above"),
        (json!({ "screens": { "a": { "areas": ["none"] } } }), "screens.a.areas", "unknown panel"),
        (json!({ "screens": { "a": { "areas": ["stat"] } } }), "screens.a.areas", "missing field"),
        (json!({ "screens": { "a": {} } }), "screens.a.areas", "missing field"),
        (
            json!({ "mapping": [{ "topic": "a" }, { "topic": "b", "scale": "x" }] }),
            "mapping.1.scale",
            "a number",
        ),
        (json!({ "mapping": [{ "topic": "a", "fields": ["b"] }] }), "mapping.0.fields", "`split`"),
        (
            json!({ "metrics": { "t": { "warn_above": 1, "warn_below": 2 } } }),
            "metrics.t.warn_above",
            "swap them",
        ),
        (json!({ "mapping": {} }), "mapping", "a list"),
        (json!({ "panels": 5 }), "panels", "a { table }"),
        (json!({ "translations": { "fr": {} } }), "translations.fr", "fr"),
        (json!({ "title": nested }), "title", "nested 8 deep"),
        (json!({ "titel": "a" }), "titel", "did you mean `title`?"),
    ] {
        let file = file("panels.views = {}\nmapping = [{ topic = 'in the file' }]");
        let fault = publish(&file, document).unwrap_err();
        assert!(
            fault.path.join(".") == path && fault.message.english().contains(cause),
            "{fault:?}"
        );
    }
}

#[test]
fn a_setting_that_would_do_nothing_is_refused_at_its_field() {
    for (panel, setting) in [
        (json!({ "kind": "bars", "key": "k", "for": "1m" }), "for"),
        (json!({ "kind": "table", "key": "k", "margin": 1 }), "margin"),
        (json!({ "kind": "bars", "key": "k", "field": ["a", "b"], "label": "c" }), "label"),
        (json!({ "kind": "stat", "key": "k", "reduce": "sum", "label": "c" }), "label"),
        (json!({ "kind": "stat", "list": "k", "read_as": "geo" }), "read_as"),
    ] {
        let fault = publish(&file(""), one_panel(panel)).unwrap_err();
        assert_eq!(fault.path, ["panels", "p", setting]);
        assert!(fault.message.english().contains(&format!("`{setting}`")), "{fault:?}");
    }
}

#[test]
fn the_console_reaches_no_file_command_or_address() {
    let frame = json!({ "Kind": "FRAME", "url": "http://127.0.0.1:1/" });
    for (document, path, cause) in [
        (one_panel(frame), "panels.p", "settings file"),
        (json!({ "panels": { "frame": { "url": "http://a/" } } }), "panels.frame", "settings file"),
        (
            one_panel(json!({ "kind": "image", "images": ["site.svg"] })),
            "panels.p.images",
            "not an upload",
        ),
        (
            one_panel(json!({ "kind": "plan", "key": "a", "GeoJSON": "a.json" })),
            "panels.p.GeoJSON",
            "not an upload",
        ),
        (json!({ "logo": "site.svg" }), "logo", "not an upload"),
        (json!({ "Background": "site.svg" }), "background", "not an upload"),
        (json!({ "Notify": [{ "url": "http://127.0.0.1:1/" }] }), "Notify", "settings file"),
        (json!({ "lists": { "a": { "command": "true" } } }), "lists", "settings file"),
        (json!({ "connections": { "a": { "url": "unix:///a" } } }), "connections", "settings file"),
        (json!({ "admin_token": "a" }), "admin_token", "settings file"),
    ] {
        // The file names the same picture, which gives the console no right to it.
        let text = "panels.own = { kind = 'image', images = 'site.svg' }".into();
        let files = demo::with_pictures(Files::default());
        let Opened { file, .. } =
            SettingsFile::parse(&Source::default(), text, files, None).unwrap();
        let fault = publish(&file, document.clone()).unwrap_err();
        assert!(
            fault.path.join(".") == path && fault.message.english().contains(cause),
            "{fault:?}"
        );
        assert_eq!(paths(&merge(&file, document).left_out), [path]);
    }
}

#[test]
fn the_file_wins_entry_by_entry() {
    for (text, console, merged) in [
        (
            "title = 'a'",
            json!({ "title": "b", "theme": "light" }),
            json!({ "title": "a", "theme": "light" }),
        ),
        (
            "playlist.screens = ['default']",
            json!({ "playlist": { "every": "1s" } }),
            json!({ "playlist": { "screens": ["default"] } }),
        ),
        (
            "Panels.views = {}",
            json!({ "panels": { "views": { "title": "a" }, "Views": 3 } }),
            json!({ "panels": { "views": {}, "Views": 3 } }),
        ),
        (
            "metrics.t = {}",
            json!({ "metrics": { "T": 2, "h": 3 } }),
            json!({ "metrics": { "t": {}, "h": 3 } }),
        ),
        (
            "translations = { zh_CN.a = '1', en.c = '2' }",
            json!({ "translations": { "zh": { "a": "3", "b": "4" }, "en": { "a": "5" } } }),
            json!({ "translations": { "zh_CN": { "a": "1" }, "en": { "c": "2", "a": "5" }, "zh": { "b": "4" } } }),
        ),
        (
            "mapping = [{ topic = 'a' }]",
            json!({ "mapping": [{ "Topic": "a", "unit": "x" }, { "topic": "b" }] }),
            json!({ "mapping": [{ "topic": "a" }, { "topic": "b" }] }),
        ),
        (
            "watch = [{ preset = 'rq', queue = 'a' }]",
            json!({ "watch": [{ "preset": "RQ", "queue": "a" }] }),
            json!({ "watch": [{ "preset": "rq", "queue": "a" }] }),
        ),
    ] {
        assert_eq!(file(text).merged_tree(&document(console)).root.to_json(), merged);
    }
    let overruled = json!({ "metrics": { "t": { "scale": 0 }, "h": { "scale": 0 } } });
    let found = merge(&file("metrics.T.scale = 0"), overruled).implausible;
    assert_eq!(paths(&found), ["metrics.h.scale"]);
}

#[test]
fn a_stored_document_loses_only_the_entries_that_cannot_be_read() {
    let Merged { settings, left_out, .. } = merge(
        &file(""),
        json!({
            "accent": "red",
            "mapping": [{ "topic": 1 }, { "topic": "a" }, { "topic": 2 }],
            "panels": {
                "Views": { "kind": "stat", "key": "a", "decimals": 99 },
                "good": { "kind": "stat", "key": "a", "for": "1m" },
            },
            "screens": { "s": { "areas": ["Views good gone"], "columns": [1, null, 2, 3] } },
        }),
    );
    let faults = [
        "accent",
        "mapping.0.topic",
        "mapping.2.topic",
        "panels.Views.decimals",
        "screens.s.areas",
    ];
    assert_eq!(paths(&left_out), faults);
    let grid = &settings.wall.screens[0].landscape;
    assert_eq!(
        json!([grid.columns, grid.places]),
        json!([[1.0, 2.0, 3.0], [["good", [0, 1, 1, 2]]]])
    );
    assert_eq!(settings.wall.common.rules.decoder.mappings.len(), 1);
}

#[test]
fn a_null_in_a_list_shifts_nothing() {
    let table = |headings: Json| {
        one_panel(
            json!({ "kind": "table", "key": "k", "columns": ["a", "b"], "headings": headings }),
        )
    };
    assert!(publish(&file(""), table(json!([null, "B"]))).is_ok());
    let fault = publish(&file(""), table(json!([null, "A", "B"]))).unwrap_err();
    assert_eq!(fault.path, ["panels", "p", "headings"]);

    let mapping =
        json!({ "mapping": [{ "topic": "a", "split": ",", "fields": ["a", null, "c"] }] });
    assert_eq!(publish(&file(""), mapping).unwrap_err().path, ["mapping", "0", "fields", "1"]);
}

#[test]
fn a_stored_document_opens_whole_however_many_nulls_and_idle_settings_it_has() {
    let idle = json!({ "kind": "stat", "key": "k", "for": "1m", "margin": 1 });
    let mut panels = Json::from_iter((0..190).map(|number| (format!("p{number}"), idle.clone())));
    panels["t"] = json!({
        "kind": "table", "key": "k", "columns": [null, "a", "b"], "headings": [null, "A", "B"],
    });
    let devices = Json::from_iter([json!("a")].into_iter().chain(vec![Json::Null; 20_000]));
    let groups = json!({ "g": { "devices": devices } });
    let title = "long ".repeat(100_000);
    let merged = merge(&file(""), json!({ "title": title, "panels": panels, "groups": groups }));
    assert_eq!(paths(&merged.left_out), [""; 0]);
    assert!(merged.settings.wall.panels.len() > 190);
}

#[test]
fn long_text_counts_towards_the_work_of_leaving_entries_out() {
    let mappings = vec![json!({ "topic": 1 }); 100];
    let wall = json!({ "title": "long ".repeat(200_000), "mapping": mappings });
    assert!(file("").merge(&document(wall), &Uploads::new()).is_err());
}

#[test]
fn the_order_of_two_tables_for_one_language_makes_no_difference() {
    let [short, long] = ["translations.zh.a = '1'\n", "translations.zh-CN.a = '2'\n"];
    let look = |text: String| json!(open(&text).unwrap().settings.wall.look.translations);
    assert_eq!(look([short, long].concat()), look([long, short].concat()));
}

#[test]
fn a_file_that_nests_very_deeply_is_refused() {
    let level = format!("{{ {} = ", ["a"; 70].join("."));
    let text = format!("\nx = {}1{}", level.repeat(20), "}".repeat(20));
    assert!(
        mistake_in(&text).english().ends_with("line 2: settings may be nested at most 32 deep")
    );
}

#[test]
fn the_parsers_own_terms_stay_out_of_the_chinese() {
    for (text, expected) in [
        ("title = \"a", "：引号没有闭合"),
        ("panels.plan = { key = 'k', pins.a = 'b' }", "：应为 2 项的列表"),
    ] {
        let said = mistake_in(text).chinese();
        assert!(said.ends_with(expected), "{text:?} gave {said}");
    }
}

#[test]
fn a_document_that_breaks_the_files_settings_is_told_the_files_line() {
    let file = file("\nplaylist.screens = ['default']");
    let fault = publish(&file, json!({ "screens": { "s": { "areas": ["views"] } } })).unwrap_err();
    assert!(fault.to_message().english().starts_with("the settings file, line 2: unknown screen"));
}

#[test]
fn a_restart_is_asked_for_only_if_a_value_that_needs_one_has_changed() {
    let running = file("readings_length = 5\ntitle = 'a'\n[limits]\ndevices = 9");
    for (saved, changed) in [
        ("Readings-Length = 5\ntimezone = 'UTC'\nlimits.DEVICES = 9\ndisplays = 'a'", None),
        ("prefix = 'a'\nreadings_length = 5", Some("limits, prefix")),
    ] {
        let notice = watch::restart_notice(&running.tree, &file(saved).tree);
        let expected =
            changed.map(|names| format!("restart keywall to apply the change to {names}"));
        assert_eq!(notice.map(|notice| notice.reason.english()), expected);
    }
}

#[test]
fn the_demo_has_its_three_screens_and_reads_only_keys_of_its_own() {
    let source = Source { is_demo: true, ..Source::default() };
    let tree = demo::tree(&crate::store::Keys::new("own"));
    let files = demo::with_pictures(Files::default());
    let Opened { file, settings } = SettingsFile::read(&source, tree, files, None).unwrap();
    let screens = Vec::from_iter(settings.wall.screens.iter().map(|screen| &*screen.name));
    assert_eq!(screens, ["default", "park", "operations"]);
    let entries = json!(file.entries);
    assert_eq!(entries["panels"]["people"]["key"], "own:park:overview");
    assert_eq!(entries["panels"]["services"]["keys"], "own:park:service:*");
    assert!(!entries.to_string().contains("\"park:"));
    let phrases = &entries["translations"]["zh"];
    assert!(phrases["Solar today"].is_string() && phrases["Heap in use"].is_string());
}

/// Each setting, with some values that are right and some that are wrong.
fn random_settings(random: &mut fastrand::Rng) -> Json {
    let mut pick = |choices: &Json| {
        let mut table = serde_json::Map::new();
        for (name, values) in choices.as_object().unwrap() {
            let values = values.as_array().unwrap();
            let index = if random.u8(..12) == 0 { random.usize(..values.len()) } else { 0 };
            let spellings = [name.clone(), name.to_uppercase(), name.replace('_', "-")];
            if ["kind", "key", "areas", "topic"].contains(&name.as_str()) || random.bool() {
                table.insert(random.choice(spellings).unwrap(), values[index].clone());
            }
        }
        Json::Object(table)
    };
    let style = json!({
        "unit": ["°C", "\"\\\n\u{7f}", 1], "decimals": [2, 0, 11, 1.5], "scale": [0.1, -3, "2"],
        "warn_above": [30, 1e300, i64::MAX, true], "format": ["Percent", "text", "odd"],
    });
    let stat = json!({
        "kind": ["Stat", "bars", "gauge", "stats"], "key": ["a:b", "键", []], "title": ["T", ""],
        "max_age": ["5m", 5], "where": [{ "z": 1, "a": ["x", "> 2"] }], "reduce": ["SUM", "all"],
    });
    let table =
        json!({ "kind": ["table"], "key": ["k"], "columns": [["a", { "Field": "b" }], [1]] });
    let mut settings = pick(&json!({
        "title": ["Hall", 1], "theme": ["Light", "sepia"], "accent": ["#0af", "red"],
        "timezone": ["+08:00", "Mars"], "canvas": [[6656, 1792], "12.8x3.6", [1]],
        "translations": [{ "zh": { "Hall": "大厅" } }, { "zh": { "Hall": 1 } }],
    }));
    let mut panel = pick(&stat);
    panel.as_object_mut().unwrap().append(pick(&style).as_object_mut().unwrap());
    settings["panels"] = json!({ "z": panel, "a": pick(&table) });
    settings["metrics"] = json!({ "T": pick(&style), "h": pick(&style) });
    settings["mapping"] = json!([pick(&json!({ "topic": ["a/#"], "scale": [2, "x"] }))]);
    let screen = json!({ "areas": [["Z a", "views ."], ["a b"]], "columns": [[1, 2.5], [1]] });
    settings["screens"] = json!({ "second": pick(&screen), "first": pick(&screen) });
    settings
}

/// Differs if anything differs that a display or an alarm depends on.
fn summary(wall: &Wall) -> Json {
    let panels = Vec::from_iter(wall.panels.iter().map(|panel| json!([panel.id, panel.digest])));
    json!([wall.layout, wall.common.digest, wall.utc_offset(), wall.look, wall.screens, panels])
}

#[test]
fn the_same_settings_give_the_same_wall_as_toml_and_as_json() {
    let empty = file("");
    let mut walls = 0;
    for seed in 0..300 {
        let settings = random_settings(&mut fastrand::Rng::with_seed(seed));
        let text = toml::to_string(&settings).unwrap();
        let merged = merge(&empty, settings.clone());
        match open(&text) {
            Ok(Opened { file, settings: from_toml }) => {
                walls += 1;
                assert_eq!(summary(&merged.settings.wall), summary(&from_toml.wall), "{text}");
                assert_eq!(publish(&empty, settings).unwrap(), json!(file.entries), "{text}");
            }
            Err(said) => {
                let is_alike = |fault: &Fault| said.english().contains(&fault.message.english());
                assert!(merged.left_out.iter().any(is_alike), "{text}\n{said}");
            }
        }
    }
    assert!((50..250).contains(&walls), "{walls} of the settings were good");
}
