//! `memward demo`.

use super::*;

#[test]
fn the_demo_shows_the_next_sessions_context_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let before = files_under(&sandbox.root);
    let demo = sandbox.memward(&["demo"]).env("MEMWARD_HOME", sandbox.path("~/mine"));
    let output = demo.env("MEMWARD_CONTEXT_OBSERVATIONS", "1").env("MEMWARD_CONTEXT_FULL_COUNT", "0").text();
    let (_, context) = output.split_once("<memward-memory").expect("the context is shown");
    assert_has(context, "raw request body");
    assert_has(context, "event id");
    assert_lacks(context, "largest account");
    assert_eq!(files_under(&sandbox.root), before);
    assert!(sandbox.daemons().is_empty());
}
