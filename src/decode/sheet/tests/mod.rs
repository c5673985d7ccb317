mod files;

use super::*;

/// The header and the rows, with `|` between cells and ` / ` between lines.
fn shown(sheet: &Sheet) -> String {
    let lines = [&sheet.columns].into_iter().chain(&sheet.rows);
    Vec::from_iter(lines.map(|cells| cells.join("|"))).join(" / ")
}

#[test]
fn csv_is_read_as_its_writer_meant_it() {
    for (text, expected) in [
        ("", ""),
        ("a,b\r\n", "a|b"),
        ("\u{feff}a,b\r\n007,19.90\r\n", "a|b / 007|19.90"),
        ("a,b\r1,2\r", "a|b / 1|2"),
        ("a;b\nx;1,5\ny;2,5", "a|b / x|1,5 / y|2,5"),
        ("a, kg;b\nx;1,5", "a, kg|b / x|1,5"),
        ("a\tb\nx, y\t2", "a|b / x, y|2"),
        ("id,b\n123\t,x\n456\t,y", "id|b / 123|x / 456|y"),
        ("sep=|\na|b\n1,5|2", "a|b / 1,5|2"),
        ("note\nx;y\nz\nw\nv", "note / x;y / z / w / v"),
        ("a,b\n\"x, \"\"y\"\"\",\"1\r\n2\"\n5\" pipe,3", "a|b / x, \"y\"|1\n2 / 5\" pipe|3"),
        ("\n,,,,\n,a,,b,\n\n,1,,2,\n,,,,\n", "a|b / 1|2"),
        ("a,b,c\n1\n2,3,4,,", "a|b|c / 1|| / 2|3|4"),
        ("a,a,,a_2\n1,2,3,4", "a|a_3|C|a_2 / 1|2|3|4"),
        (",value\nx,1", "A|value / x|1"),
        ("name,\nx,1", "name|B / x|1"),
        ("\"planned\n(t)\", b \n1, 2\u{a0}", "planned (t)|b / 1|2"),
        ("a,b,c\n=\"007\",\"=\"\"008\"\"\",'009", "a|b|c / 007|008|009"),
        ("Targets\n\nline,target\nA,5", "line|target / A|5"),
        ("Targets, May\nline;target\nA;5", "line|target / A|5"),
        ("Targets,\nline,2030\nA,5", "line|2030 / A|5"),
        ("Days,,\nline,1,2\nA,5,6", "line|1|2 / A|5|6"),
        ("目标\n产线,产量,\n,计划,实际\n一线,5,4", "产线|产量 计划|产量 实际 / 一线|5|4"),
        ("line,out,,,\n,a,b,c,d\nx,1,2,3,4", "line|out a|out b|out c|out d / x|1|2|3|4"),
        ("a,b,\nk,x,none\nk,y,5", "a|b|C / k|x|none / k|y|5"),
        ("Targets,,\na,b,c\n1,2,3", "a|b|c / 1|2|3"),
        ("Exported,2030-01-31\na,b,c\n1,2,3", "a|b|c / 1|2|3"),
        ("五月目标,,\n制表：张三,,单位：吨\n产线,目标,实际\n一线,5,4", "产线|目标|实际 / 一线|5|4"),
    ] {
        assert_eq!(shown(&read_csv(text, 10).unwrap()), expected, "{text:?}");
    }
}

#[test]
fn rows_are_not_taken_for_titles_because_a_later_one_is_wider() {
    let sheet = read_csv("shop,sales,,,\nA,900,,,\nB,800,,,\nC,700,x,y,z\n", 9).unwrap();
    assert_eq!(shown(&sheet), "shop|sales|C|D|E / A|900||| / B|800||| / C|700|x|y|z");
}

#[test]
fn the_lines_above_the_header_are_reported() {
    let sheet = read_csv("五月目标,,\n制表：张三,,单位：吨\n产线,目标,实际\n", 10).unwrap();
    assert_eq!(sheet.titles, ["五月目标", "制表：张三 单位：吨"]);
}

#[test]
fn csv_that_could_be_misread_is_refused_with_its_line() {
    let wide = vec!["a"; MAX_COLUMNS + 1].join(",");
    let sparse = format!("{}\n{}", vec!["a"; MAX_COLUMNS].join(","), "1\n".repeat(5000));
    for (text, expected) in [
        ("a,b\r\n1,2\r\n\r\nx,1,234\r\n3,4", "line 4 has 3 cells, and the header has 2"),
        ("sep=,\na,b\n1,\"open\n2,3\n", "a quote that opens on line 3 is never closed"),
        (&wide, "the table has more than 1000 columns"),
        (&sparse, "the table has more than 4000000 cells"),
    ] {
        let refusal = read_csv(text, 10_000).unwrap_err().english();
        assert!(refusal.starts_with(expected), "{refusal}");
    }
}

#[test]
fn a_sheet_says_when_it_was_cut() {
    let text = format!("Title\nid,name\n{}\n\n", "1,x\n".repeat(50_000));
    for (most_rows, is_cut) in [(0, true), (49_999, true), (50_000, false), (usize::MAX, false)] {
        let sheet = read_csv(&text, most_rows).unwrap();
        assert_eq!(sheet.is_cut, is_cut, "{most_rows}");
        assert_eq!(sheet.rows.len(), most_rows.min(50_000));
    }
}
