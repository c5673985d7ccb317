use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn worked_out(text: &str) -> Option<String> {
    let input = |field: &Field| match field.name() {
        "good" | "合格数" | "1号线" | "parts made" => Some(97.0),
        "scrap" | "废品" | "a.b" => Some(3.0),
        "none" => Some(0.0),
        _ => None,
    };
    text.parse::<Expression>().unwrap().evaluate(&input).map(plain)
}

#[test]
fn works_out_what_people_write() {
    for (text, expected) in [
        ("good / (good + scrap)", Some("0.97")),
        ("合格数÷（合格数＋废品）×100", Some("97")),
        ("1号线 - a.b", Some("94")),
        ("`parts made` * -2", Some("-194")),
        ("“parts made”/'scrap'*3", Some("97")),
        ("2 + 3 * 4 - 6 / 2", Some("11")),
        ("8 - 3 - 2", Some("3")),
        ("8 / 4 / 2", Some("1")),
        ("0.1 + 0.2", Some("0.3")),
        ("100000.3 - 100000.1", Some("0.2")),
        ("1.1 * 1.1", Some("1.21")),
        ("1e3 * .5", Some("500")),
        ("0.3 - 0.1 * 3", Some("0")),
        ("good / none", None),
        ("none / none", None),
        ("good / (0.3 - 0.1 * 3)", None),
        ("1 / (1 / none)", None),
        ("none * missing", None),
        ("nan + inf", None),
    ] {
        assert_eq!(worked_out(text).as_deref(), expected, "{text}");
    }
}

#[test]
fn names_the_place_of_a_mistake() {
    for (text, place, cause) in [
        ("good / (good + scrap", "character 8", "never closed"),
        ("good + scrap)", "character 13", "closes none"),
        ("合格数 / / 2", "character 7", "must come here"),
        ("good +", "at the end", "must come here"),
        ("", "at the end", "must come here"),
        ("parts made", "character 7", "backticks"),
        ("sum(good)", "character 4", "no functions"),
        ("good * 100%", "character 11", "percent"),
        ("1,000", "character 2", "+ - * or /"),
        ("`good", "character 1", "never closed"),
        (&"(".repeat(40), "character 18", "16 deep"),
        (&"1+".repeat(200), "", "at most 300"),
    ] {
        let mistake = text.parse::<Expression>().unwrap_err().english();
        assert!(mistake.contains(place) && mistake.contains(cause), "{mistake}");
    }
}

#[test]
fn tells_a_product_from_a_ratio() {
    for (text, degree) in [("a * b", 2), ("a * b / c", 1), ("a / (a + b) * 100", 0), ("1 + a*a", 2)]
    {
        assert_eq!(text.parse::<Expression>().unwrap().degree(&|_| 1), degree, "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(29), ..ProptestConfig::default() })]

    #[test]
    fn money_adds_up_as_cents_do(cents in prop::array::uniform3(0..1_000_000_000_000_i64)) {
        let money = |cents: i64| format!("{}{}.{:02}", if cents < 0 { "-" } else { "" }, cents.abs() / 100, cents.abs() % 100);
        let [a, b, c] = cents;
        let found = worked_out(&format!("{} + {} - {}", money(a), money(b), money(c)));
        prop_assert_eq!(found, Some(plain(money(a + b - c).parse().unwrap())));
    }

    #[test]
    fn any_text_is_refused_or_means_what_its_canonical_form_does(text in "[-+*/() a1.`好%]{0,12}") {
        if let Ok(expression) = text.parse::<Expression>() {
            prop_assert_eq!(expression.canonical().parse::<Expression>().ok(), Some(expression));
        }
    }
}
