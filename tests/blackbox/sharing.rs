//! An export for somebody else quotes no prompt and no home path, unless that is asked for.

use crate::harness::{Sandbox, assert_has, assert_lacks, column};

fn with_work() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let closing =
        format!("The okapi ledger now reads {}/rates.csv, because the old path is gone.", sandbox.home.display());
    let session = sandbox.session("s");
    session.turn("Fix the ledger before the Gazelle audit on Friday", "tax.py", &closing);
    session.turn("Tidy the cart for the Gazelle demo next week", "cart.py", "Done.");
    sandbox.memward(&["remember", "Prefer tabs", "--everywhere"]).terminal("").text();
    sandbox.flush();
    let id = sandbox.id_of("okapi").to_string();
    (sandbox, id)
}

#[test]
fn chosen_records_and_markdown_leave_without_prompts_home_paths_or_personal_notes() {
    let (sandbox, id) = with_work();
    let home = sandbox.home.to_str().unwrap();
    sandbox.memward(&["pin", &id]).terminal("").text();
    for choice in [&[id.as_str()][..], &["--pinned"], &["--format", "markdown", "--all-projects"]] {
        let shared = sandbox.memward(&["export"]).args(choice).text();
        assert_has(&shared, "~/rates.csv");
        for private in ["Gazelle", home, "Prefer tabs"] {
            assert_lacks(&shared, private);
        }
        let verbatim = sandbox.memward(&["export", "--verbatim"]).args(choice).text();
        assert_has(&verbatim, "Gazelle");
        assert_has(&verbatim, home);
    }
}

#[test]
fn an_export_by_id_has_those_records_alone_and_can_be_imported() {
    let (sandbox, id) = with_work();
    assert_has(sandbox.memward(&["export", &id, "9999"]).fails(), "no record #9999");
    assert_eq!(sandbox.memward(&["export", "--pinned"]).text(), "");
    let records = sandbox.memward(&["export", &id]).cwd(&sandbox.home).json_lines();
    assert_eq!(column(&records, "kind"), ["observation"]);

    let colleague = Sandbox::new();
    colleague.import(records);
    assert_has(colleague.memward(&["search", "okapi", "--all-projects"]).text(), "ledger");
}
