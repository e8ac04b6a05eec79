//! The code tools: what they show, and what they must not reach.

mod confinement;
mod languages;
mod program;

use std::fs;

use serde_json::json;

use crate::harness::{Mcp, Model, Sandbox, Step, assert_has, assert_lacks};

const ANSWER_BYTES: usize = 40_000;

fn outline(mcp: &mut Mcp, path: &str) -> String {
    mcp.call("smart_outline", json!({"file_path": path}))
}

fn unfold(mcp: &mut Mcp, path: &str, name: &str) -> Result<String, String> {
    mcp.try_call("smart_unfold", json!({"file_path": path, "symbol_name": name}))
}

#[test]
fn an_outline_is_a_fifth_of_a_large_file_and_says_what_it_left_out() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    for count in [600, 4_000, 15_000] {
        let source: String = (0..count).map(|n| format!("fn step_{n}() {{}}\n")).collect();
        sandbox.write("steps.rs", &source);
        let shown = outline(&mut mcp, "steps.rs");
        assert!(shown.len() <= ANSWER_BYTES.min(source.len() / 5), "{} of {}", shown.len(), source.len());
        let listed = shown.matches(" step_").count();
        assert_has(&shown, &format!("Left out: {} symbols, the first at line {}.", count - listed, listed + 1));
    }
    assert_has(unfold(&mut mcp, "steps.rs", "step_14999").unwrap(), "fn step_14999() {}");
}

#[test]
fn unfolding_gives_every_overload_and_a_miss_gives_near_names() {
    let sandbox = Sandbox::new();
    let source =
        "class Cart {\n  Cart() {}\n  void add(int id) {}\n  void add(String sku) {}\n}\nclass Bag { void add() {} }";
    sandbox.write("Cart.java", source);
    let mut mcp = sandbox.mcp();
    let mut count = |name, part| unfold(&mut mcp, "Cart.java", name).unwrap().matches(part).count();
    assert_eq!([count("add", "void"), count("Cart.add", "void"), count("Bag::add", "void")], [3, 2, 1]);
    assert_eq!(count("Cart", "Cart()"), 1);
    assert_has(unfold(&mut mcp, "Cart.java", "Cart.ad").unwrap_err(), "Nearest: Cart.add, Bag.add");
    assert_has(unfold(&mut mcp, "Cart.java", " ").unwrap_err(), "smart_outline");
}

#[test]
fn a_huge_symbol_is_cut_and_the_answer_says_where() {
    let sandbox = Sandbox::new();
    let steps: String = (2..9_000).map(|line| format!("    step({line})\n")).collect();
    sandbox.write("long.py", format!("def run():\n{steps}def run(): pass\n"));
    let shown = unfold(&mut sandbox.mcp(), "long.py", "run").unwrap();
    assert!(shown.len() <= ANSWER_BYTES);
    assert_has(&shown, &format!("read lines {}-8999", shown.matches("step(").count() + 2));
    assert_has(&shown, "1 more definition, at lines 9000");
}

#[test]
fn search_ranks_by_name_then_signature_then_path() {
    let sandbox = Sandbox::new();
    sandbox.write("a/cart_total.go", "package a\nfunc Helper() {}\n");
    sandbox.write("b/pay.rs", "fn pay(cart_total: u32) {}\nfn refund() { cart_total(); }\n");
    sandbox.write("c/view.ts", "const formatCartTotal = () => 1;\nconst cart = 1;\n");
    sandbox.write("d/sums.py", "def cart_total(): pass\n");
    let mut mcp = sandbox.mcp();
    let cases = [
        (json!({}), "d/sums.py:1 c/view.ts:1 b/pay.rs:1 a/cart_total.go:2 c/view.ts:2"),
        (json!({"max_results": "1"}), "d/sums.py:1 More"),
        (json!({"path": sandbox.path("b")}), "b/pay.rs:1"),
        (json!({"path": "d/sums.py"}), "d/sums.py:1"),
        (json!({"file_pattern": ".GO"}), "a/cart_total.go:2"),
        (json!({"file_pattern": ".java"}), "No"),
    ];
    for (mut arguments, expected) in cases {
        arguments["query"] = "cartTotal".into();
        let found = mcp.call("smart_search", arguments);
        assert_eq!(found.lines().filter_map(|line| line.split(' ').next()).collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn a_search_of_a_huge_tree_says_that_it_stopped_early() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", "def okapi(): pass");
    for n in 0..20_000 {
        sandbox.write(&format!("many/{}/{n}.py", n % 10), "");
    }
    let found = sandbox.mcp().call("smart_search", json!({"query": "okapi"}));
    assert_has(&found, "a.py:1 def okapi()");
    assert_has(&found, "Stopped early");
}

#[test]
fn other_encodings_give_the_clean_result_or_a_clear_message() {
    let sandbox = Sandbox::new();
    let mut mcp = sandbox.mcp();
    let mut unfolded = |bytes: &[u8]| {
        fs::write(sandbox.path("a.py"), bytes).unwrap();
        unfold(&mut mcp, "a.py", "pay")
    };
    let clean = unfolded("# Café\ndef pay():\n    return 1\n".as_bytes()).unwrap();
    let windows = "\u{feff}# Café\r\ndef pay():\r\n    return 1\r\n";
    assert_eq!(unfolded(windows.as_bytes()).unwrap(), clean);
    assert_eq!(unfolded(&windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap(), clean);
    assert_has(unfolded(b"# Caf\xe9\ndef pay(): pass").unwrap(), "def pay(): pass\n\nThe file is not valid UTF-8");
    assert_has(unfolded(b"\x7fELF\0\0").unwrap_err(), "binary");
}

#[test]
fn a_file_with_syntax_errors_gives_what_it_can() {
    let sandbox = Sandbox::new();
    sandbox.write("a.rs", "fn before() {}\nfn broken() { let = ; }\nfn after() {}\n");
    let shown = outline(&mut sandbox.mcp(), "a.rs");
    ["1 fn before()", "3 fn after()", "syntax errors"].iter().for_each(|part| assert_has(&shown, part));
}

#[test]
fn extreme_files_do_not_end_the_server() {
    let sandbox = Sandbox::new();
    let nested = |open: &str, close: &str| open.repeat(50_000) + &close.repeat(50_000);
    let indented: String = (0..600).map(|depth| " ".repeat(depth) + "if 'a':\n").collect();
    let files = [
        ("functions.js", nested("function f(){", "}")),
        ("modules.rs", nested("mod m{", "}")),
        ("pointer.c", format!("int {};", nested("(*", ")"))),
        ("ambiguous.cpp", format!("void f() {{ {} }}", nested("a(b)<", ""))),
        ("indented.py", indented),
        ("heredoc.rb", format!("a = <<{0}\ntext\n{0}\n", "A".repeat(300))),
        ("heredocs.rb", format!("a = [{}]\n", "<<ABC,".repeat(300))),
    ];
    let mut mcp = sandbox.mcp();
    for (name, source) in files {
        sandbox.write(name, source);
        let answer = mcp.try_call("smart_outline", json!({"file_path": name})).unwrap_or_else(|error| error);
        assert_has(&answer, name);
        assert!(answer.len() <= ANSWER_BYTES);
    }
}

#[test]
fn real_claude_code_unfolds_a_symbol_and_is_refused_a_file_outside_the_project() {
    let sandbox = Sandbox::new();
    let claude = sandbox.install_claude();
    sandbox.write("cart.py", "def total():\n    return 'okapi'\n\ndef other():\n    return 'ibex'\n");
    let outside = sandbox.write("~/other/cart.py", "def total():\n    return 'gazelle'\n");
    sandbox.memward(&["setup", "--yes"]).text();

    let tool = "mcp__memward__smart_unfold";
    let model = Model::following([
        Step::Call(tool, json!({"file_path": "cart.py", "symbol_name": "total"})),
        Step::Call(tool, json!({"file_path": outside, "symbol_name": "total"})),
    ]);
    claude.run(&model, &["-p", "Show the total", "--permission-mode", "default"]).text();
    let told = &model.requests()[2]["messages"];
    ["return 'okapi'", "outside the project"].iter().for_each(|part| assert_has(told, part));
    ["ibex", "gazelle"].iter().for_each(|part| assert_lacks(told, part));
}
