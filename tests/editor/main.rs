//! What rust-analyzer makes of a pipeline. `.ci/editor` runs this; `docs/editors.md` has the summary.
//!
//! In each pipeline, `^` is the cursor.

mod server;

use std::sync::{LazyLock, Mutex, PoisonError};

use serde_json::{Value, json};

use self::server::Server;

const BEFORE: &str = r#"use trident::prelude::*;
fn main() {
let (limit, counts) = (3usize, State::new("counts"));
let _ = trident! {
spout lines(line: String, id: u32) = iter([("a b", 1)]);
"#;

const WORDS: &str = r#"let words = lines.each(word = |line| line.split(' ')).filter(|word| word.len() > limit);
words.project(word, id).for_each(|word| println!("{word}"));
words.group_by(word).persistent_aggregate(&counts, n = Count()).filter(|word, n| n > 1 && word.is_empty()).debug();"#;

/// Mistakes that must not disturb the statements after them.
const MISTAKES: [&str; 5] =
    ["", "lines.group_by(lnie).debug();", "lines.frobnicate(1);", "lines.filter(|line| line.).;", "let = ;"];

fn file(statements: &str) -> String {
    format!("{BEFORE}{statements}\n}};\n}}\n")
}

fn ask(file: &str, method: &str, parameters: Value) -> Value {
    static SERVER: LazyLock<Mutex<Server>> = LazyLock::new(|| Mutex::new(Server::start()));
    SERVER.lock().unwrap_or_else(PoisonError::into_inner).ask(file, method, parameters)
}

/// `file` with the cursor that `marked` has, where that piece first stands.
fn at(file: &str, marked: &str) -> String {
    let piece = marked.replace('^', "");
    assert!(file.contains(&piece), "no `{piece}` in the file");
    file.replacen(&piece, marked, 1)
}

fn offset(file: &str, position: &Value) -> usize {
    let number = |name: &str| usize::try_from(position[name].as_u64().unwrap()).unwrap();
    file.split_inclusive('\n').take(number("line")).map(str::len).sum::<usize>() + number("character")
}

fn hover(file: &str) -> String {
    ask(file, "hover", json!({}))["contents"]["value"].as_str().unwrap_or_default().to_owned()
}

fn completions(statements: &str) -> Vec<String> {
    let answer = ask(&file(statements), "completion", json!({}));
    let items = answer["items"].as_array().into_iter().flatten();
    items.map(|item| item["label"].as_str().unwrap().to_owned()).collect()
}

fn assert_offers(statements: &str, wanted: &[&str]) {
    let offered = completions(statements);
    assert!(wanted.iter().all(|name| offered.iter().any(|it| it == name)), "{statements} offers {offered:?}");
}

fn renamed(marked: &str, name: &str) -> String {
    let answer = ask(marked, "rename", json!({"newName": name}));
    let mut text = marked.replace('^', "");
    let edits = answer["documentChanges"][0]["edits"].as_array().unwrap();
    for edit in edits.iter().rev() {
        let range = offset(&text, &edit["range"]["start"])..offset(&text, &edit["range"]["end"]);
        text.replace_range(range, edit["newText"].as_str().unwrap());
    }
    text
}

/// Each place where the field `word` stands.
const WORD: [&str; 7] = [
    "each(w^ord",
    "filter(|w^ord|",
    "w^ord.len()",
    "project(w^ord",
    "{w^ord}",
    "group_by(w^ord",
    "w^ord.is_empty()",
];

#[test]
fn hover_shows_a_fields_type_and_nothing_generated() {
    let others = [
        ("(l^ine: String", "line: &str"),
        (", i^d)", "id: u32"),
        ("^n > 1", "n: u64"),
        ("> l^imit", "limit: usize"),
    ];
    for mistake in MISTAKES {
        let file = file(&format!("{mistake}\n{WORDS}"));
        for (place, wanted) in WORD.map(|place| (place, "word: &str")).into_iter().chain(others) {
            let shown = hover(&at(&file, place));
            assert!(shown.contains(wanted) && !shown.contains("__"), "{place} after `{mistake}`: {shown}");
        }
    }
}

#[test]
fn hover_explains_methods_aggregators_and_states() {
    let file = file(WORDS);
    assert!(hover(&at(&file, "word.l^en()")).contains("fn len(&self) -> usize"));
    assert!(hover(&at(&file, "C^ount()")).contains("struct Count"));
    assert!(hover(&at(&file, "&c^ounts")).contains("State<String, u64>"));
}

#[test]
fn a_name_leads_to_its_declaration_alone() {
    let others = [(", i^d)", "^id: u32"), ("w^ords.group_by", "let ^words"), ("> l^imit", "(^limit")];
    for mistake in MISTAKES {
        let file = file(&format!("{mistake}\n{WORDS}"));
        for (place, declaration) in WORD.map(|place| (place, "each(^word")).into_iter().chain(others) {
            let answer = ask(&at(&file, place), "definition", json!({}));
            let found: Vec<_> =
                answer.as_array().unwrap().iter().map(|it| offset(&file, &it["range"]["start"])).collect();
            assert_eq!(found, [at(&file, declaration).find('^').unwrap()], "{place} after `{mistake}`");
        }
    }
}

#[test]
fn a_body_completes_even_in_a_broken_call() {
    assert_offers("lines.filter(|line| line.^).debug();", &["is_empty"]);
    assert_offers("lines.filter(|line| line.is_^).debug();", &["is_empty"]);
    assert_offers("lines.filter(|line| li^).debug();", &["line", "limit"]);
    assert_offers("lines.shuffle().for_each(|id| { let square = id.^; })", &["pow"]);
    assert_offers("lines.map(|line| line.^)", &["trim"]);
    assert_offers("lines.fitler(|line| line.^)", &["trim"]);
    assert_offers("lines.filter(|lnie| lnie.^)", &["trim"]);
    assert_offers("lines.group_by(nothing).filter(|line| line.^)", &["trim"]);
}

#[test]
fn fields_complete_wherever_one_can_stand() {
    for call in [
        "filter(|l^| true)",
        "filter(|l^|)",
        "filter(|l^)",
        "group_by(l^)",
        "project(l^)",
        "aggregate(n = Max(l^))",
    ] {
        assert_offers(&format!("lines.{call}"), &["line", "id"]);
    }
}

#[test]
fn a_removed_field_is_not_offered() {
    let offered = completions("lines.map(length = |line| line.len()).sort_by(l^)");
    assert!(offered.contains(&"length".to_owned()) && !offered.contains(&"line".to_owned()), "{offered:?}");
}

#[test]
fn streams_operations_and_aggregators_complete() {
    assert_offers("li^", &["lines"]);
    assert_offers("lines.f^", &["filter", "flat_map", "for_each"]);
    assert_offers("lines.aggregate(n = Cou^())", &["Count", "CountDistinct"]);
}

#[test]
fn a_field_is_renamed_everywhere_from_its_declaration() {
    let expected = WORDS.replace("word", "term").replace("terms", "words");
    assert_eq!(renamed(&at(&file(WORDS), "each(w^ord"), "term"), file(&expected));
}

#[test]
fn a_stream_is_renamed_from_any_use() {
    let expected = WORDS.replace("words", "terms");
    assert_eq!(renamed(&at(&file(WORDS), "w^ords.project"), "terms"), file(&expected));
}

#[test]
fn renaming_a_field_spares_a_variable_of_its_name() {
    let before = "lines.with(l^imit = |id| id).filter(|limit| limit > 0).filter(|| limit > 0).debug();";
    let after = "lines.with(most = |id| id).filter(|most| most > 0).filter(|| limit > 0).debug();";
    assert_eq!(renamed(&file(before), "most"), file(after));
}

/// The limits that `docs/editors.md` lists. If one of these fails, the page can promise more.
#[test]
fn the_documented_limits_hold() {
    assert!(renamed(&at(&file(WORDS), "group_by(w^ord"), "term").contains("|term| word.len()"));
    assert!(!completions("lines.group_by(^)").contains(&"line".to_owned()));
    assert!(!completions("lines.^").contains(&"filter".to_owned()));
    assert!(!completions("lines.aggregate(n = Cou^)").contains(&"Count".to_owned()));
    assert!(!completions("nowhere.filter(|| limit.^)").contains(&"pow".to_owned()));
    assert_eq!(hover(&at(&file(WORDS), "g^roup_by")), "");
}
