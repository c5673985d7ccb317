use std::io::{Cursor, Write};

use zip::write::{SimpleFileOptions, ZipWriter};

use super::shown;
use crate::decode::sheet::{Choices, FileContents, FileFault, read_file};

const MOST_ROWS: usize = 100;

/// A workbook's sheet, as the XML inside its `worksheet`.
struct Part<'a> {
    name: &'a str,
    state: &'a str,
    xml: String,
}

fn zipped(parts: &[(String, String)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The style numbered 1 has `format`, which is a built-in format's number or a code.
fn workbook(sheets: &[Part], format: &str) -> Vec<u8> {
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: &str, role: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{kind}/{role}" Target="{target}"/>"#)
    };
    let id = format.strip_prefix("id ").unwrap_or("164");
    let code = format.replace('"', "&quot;");
    let styles = format!(
        r#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode="{code}"/></numFmts>
        <cellXfs><xf numFmtId="0"/><xf numFmtId="{id}" applyNumberFormat="1"/></cellXfs></styleSheet>"#
    );
    let mut parts = vec![("xl/styles.xml".to_owned(), styles)];
    let mut names = String::new();
    let mut links = link("styles", "styles", "styles.xml");
    for (index, Part { name, state, xml }) in sheets.iter().enumerate() {
        names += &format!(r#"<sheet name="{name}" state="{state}" r:id="s{index}"/>"#);
        links += &link(&format!("s{index}"), "worksheet", &format!("worksheets/{index}.xml"));
        parts.push((format!("xl/worksheets/{index}.xml"), format!("<worksheet>{xml}</worksheet>")));
    }
    let root = link("book", "officeDocument", "xl/workbook.xml");
    parts.extend([
        ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")),
        (
            "xl/workbook.xml".into(),
            format!(r#"<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>"#),
        ),
    ]);
    zipped(&parts)
}

fn one_sheet(xml: String, format: &str) -> Vec<u8> {
    workbook(&[Part { name: "Sheet1", state: "visible", xml }], format)
}

/// A sheet's XML from text such as `a|b / 1|2`, with merged ranges such as `A1:B1`.
fn sheet_xml(lines: &str, merged: &str) -> String {
    let cell = |text: &str| match text {
        "" => "<c/>".to_owned(),
        _ if text.parse::<f64>().is_ok() => format!("<c><v>{text}</v></c>"),
        _ => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let row = |line: &str| format!("<row>{}</row>", String::from_iter(line.split('|').map(cell)));
    let merge = |range| format!(r#"<mergeCell ref="{range}"/>"#);
    format!(
        "<sheetData>{}</sheetData><mergeCells>{}</mergeCells>",
        String::from_iter(lines.split(" / ").map(row)),
        String::from_iter(merged.split_whitespace().map(merge))
    )
}

fn read(bytes: &[u8]) -> FileContents {
    read_file(bytes, Choices::default(), MOST_ROWS).unwrap()
}

fn refusal(bytes: &[u8]) -> String {
    match read_file(bytes, Choices::default(), MOST_ROWS) {
        Ok(contents) => contents.sheet_fault.expect("a refusal").english(),
        Err(FileFault::Unreadable(cause) | FileFault::Encoding(cause)) => cause.english(),
    }
}

fn only_cell(cell: &str, format: &str) -> String {
    let header = r#"<row><c t="inlineStr"><is><t>a</t></is></c></row>"#;
    let xml = format!("<sheetData>{header}<row>{cell}</row></sheetData>");
    read(&one_sheet(xml, format)).sheet.rows.concat().concat()
}

#[test]
fn a_number_has_the_digits_that_its_format_shows() {
    for (stored, format, expected) in [
        ("0.30000000000000004", "General", "0.3"),
        ("19.899999999999999", "id 2", "19.90"),
        ("2.675", "0.00", "2.675"),
        ("0.4", "0", "0.4"),
        ("2.33335", "0.00", "2.3334"),
        ("-0.00001", "0.00", "0.00"),
        ("250", "[&lt;1]0.0%;0", "250"),
        ("1.5", "0.##", "1.5"),
        ("7", "000", "007"),
        ("-1234.5", r###""¥"#,##0.00_);[Red]\("¥"#,##0.00\)"###, "-1234.50"),
        ("1234.5", "id 43", "1234.50"),
        ("0.85", "id 9", "85%"),
        ("0.07", "0.0%", "7.0%"),
        ("0.333333333333333", "id 10", "33.33%"),
        ("85", r#"0"%""#, "85%"),
        ("123456", r#"0\.0,"万""#, "123456"),
        ("123456", "#,##0,", "123456"),
        ("0.00012", "id 11", "0.00012"),
        ("13800138000", "General", "13800138000"),
        ("2030013100001234", "0.00", "2030013100001234.00"),
        ("1.10101199003071E+17", "0", "1.10101199003071E+17"),
        ("47514", "id 14", "2030-01-31"),
        ("47514.75", r#"yyyy"年"m"月"d"日""#, "2030-01-31"),
        ("47514", "id 31", "2030-01-31"),
        ("47514", "id 57", "2030-01"),
        ("47514.354166666664", "id 22", "2030-01-31 08:30"),
        ("47514.354224537", "yyyy/mm/dd hh:mm:ss", "2030-01-31 08:30:05"),
        ("0.35416666666666669", "id 20", "08:30"),
        ("0.85416666666666663", "id 18", "20:30"),
        ("0.35416666666666669", "id 32", "08:30"),
        ("1.5", "id 46", "36:00:00"),
        ("1e12", "id 14", "1000000000000"),
    ] {
        let cell = format!(r#"<c s="1"><v>{stored}</v></c>"#);
        assert_eq!(only_cell(&cell, format), expected, "{stored} as {format}");
    }
}

#[test]
fn a_formula_gives_its_stored_result_or_else_itself() {
    for (cell, expected) in [
        ("<c><f>1+2</f><v>3</v></c>", "3"),
        (r#"<c t="e"><f>1/0</f><v>#DIV/0!</v></c>"#, "#DIV/0!"),
        (r#"<c t="b"><f>1=1</f><v>1</v></c>"#, "TRUE"),
        (r#"<c t="str"><f>T(1)</f><v></v></c><c/>"#, ""),
        ("<c><f>SUM(B1:B9)</f></c>", "=SUM(B1:B9)"),
        (r#"<c t="inlineStr"><is><t>110101199003071234</t></is></c>"#, "110101199003071234"),
    ] {
        assert_eq!(only_cell(cell, "General"), expected, "{cell}");
    }
}

#[test]
fn merged_cells_name_what_they_cover() {
    for (lines, merged, expected) in [
        ("目标 / 产线|计划 / 一线|5", "A1:B1", "产线|计划 / 一线|5"),
        (
            "目标 / 制表：张三||单位：吨 / a|b|c|d / x|1|2|3",
            "A1:D1 A2:B2 C2:D2",
            "a|b|c|d / x|1|2|3",
        ),
        (
            "目标 / 产线|产量||质量 / |计划|实际|计划|实际 / 一线|1|2|3|4",
            "A1:E1 A2:A3 B2:C2 D2:E2",
            "产线|产量 计划|产量 实际|质量 计划|质量 实际 / 一线|1|2|3|4",
        ),
        (
            "line|May / |1|2|3|4 / x|5|6|7|8",
            "A1:A2 B1:E1",
            "line|May 1|May 2|May 3|May 4 / x|5|6|7|8",
        ),
        ("in||out / a|b|a|b / 1|2|3|4", "A1:B1 C1:D1", "in a|in b|out a|out b / 1|2|3|4"),
        (
            "site|line|budget / North|A|90 / |B / South|C|5",
            "A2:A3 C2:C3",
            "site|line|budget / North|A|90 / North|B| / South|C|5",
        ),
        (
            "line|target||note / A|100|120 / B|1|2|x",
            "B1:C1",
            "line|target|C|note / A|100|120| / B|1|2|x",
        ),
        ("line|share / A|40% / B", "B2:B3", "line|share / A|40% / B|"),
        ("a|b / x|1", "A2:XFD1048576", "a|b / x|1"),
    ] {
        let sheet = read(&one_sheet(sheet_xml(lines, merged), "General")).sheet;
        assert_eq!(shown(&sheet), expected, "{lines}");
    }
}

#[test]
fn the_first_visible_sheet_with_rows_is_read_unless_another_is_chosen() {
    let part = |name, state, lines| Part { name, state, xml: sheet_xml(lines, "") };
    let parts = [
        part("codes", "hidden", "h / 0"),
        part("cover", "visible", "Targets"),
        part("五月", "visible", "a / 5"),
        part("六月", "visible", "a / 6"),
    ];
    let bytes = workbook(&parts, "General");
    let contents = read(&bytes);
    assert_eq!(contents.sheet_names, ["cover", "五月", "六月"]);
    assert_eq!(contents.sheet_name.as_deref(), Some("五月"));
    assert_eq!(shown(&contents.sheet), "a / 5");
    let chosen = |name| read_file(&bytes, Choices { sheet: Some(name), encoding: None }, MOST_ROWS);
    assert_eq!(shown(&chosen("六月").unwrap().sheet), "a / 6");
    assert!(matches!(chosen("codes"), Err(FileFault::Unreadable(_))));
}

#[test]
fn a_sheet_is_as_large_as_its_cells_and_not_as_its_range() {
    let rows = r#"<row><c r="A1"><v>1</v></c></row><row><c r="A1048576"><v>2</v></c><c r="XFD1048576" s="1"/></row>"#;
    let xml = format!(r#"<dimension ref="A1:XFD1048576"/><sheetData>{rows}</sheetData>"#);
    assert_eq!(shown(&read(&one_sheet(xml, "0")).sheet), "1 / 2");
    let long = read(&one_sheet(sheet_xml(&["1"; 500].join(" / "), ""), "0")).sheet;
    assert!(long.is_cut && long.rows.len() == MOST_ROWS);
}

#[test]
fn a_file_that_gives_no_table_says_why() {
    let far_cell = r#"<sheetData><row><c r="XFD9"><v>1</v></c></row></sheetData>"#;
    let whole = one_sheet(sheet_xml("a / 1", ""), "0");
    let spaces = |name: &str, bytes| zipped(&[(name.into(), " ".repeat(bytes))]);
    for (bytes, expected) in [
        (one_sheet(far_cell.into(), "0"), "the cell XFD9 lies beyond the first 1000 columns"),
        (spaces("xl/worksheets/0.xml", 65 << 20), "the workbook is over 64 MiB once unpacked"),
        (spaces("xl/styles.xml", 3 << 20), "the workbook has over 2 MiB of styles"),
        (spaces("content.xml", 1), "this file is damaged, or is no .xlsx workbook"),
        (whole[..whole.len() / 2].to_vec(), "this file is damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1".to_vec(), "this is an .xls file"),
        (b"\r\n<HTML><table><tr><td>1".to_vec(), "this file is HTML or XML"),
        (b"a\0,\0b\0\n\0".to_vec(), "the file is not UTF-8 text"),
    ] {
        let refusal = refusal(&bytes);
        assert!(refusal.starts_with(expected), "{refusal}");
    }
}

#[test]
fn text_is_in_the_chosen_encoding_unless_it_has_a_byte_order_mark() {
    let gbk = encoding_rs::GBK.encode("产线,目标\r\n一线,5\r\n").0;
    let units = "\u{feff}产线\t目标\r\n一线\t5\r\n".encode_utf16();
    let unicode_text = Vec::from_iter(units.flat_map(u16::to_le_bytes));
    let with =
        |bytes: &[u8], encoding| read_file(bytes, Choices { sheet: None, encoding }, MOST_ROWS);
    assert!(matches!(with(&gbk, None), Err(FileFault::Encoding(_))));
    assert!(matches!(with(&gbk, Some("nonsense")), Err(FileFault::Encoding(_))));
    for contents in
        [with(&gbk, Some("GBK")), with(&unicode_text, None), with(&unicode_text, Some("GBK"))]
    {
        assert_eq!(shown(&contents.unwrap().sheet), "产线|目标 / 一线|5");
    }
}
