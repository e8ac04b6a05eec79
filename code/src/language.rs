//! The languages, and which nodes of each grammar define a symbol.
//!
//! Nodes are told by their kind. The grammars' tags queries would have to be compiled for every call,
//! and they give neither a signature's end nor what a declaration is wrapped in.

use std::ops::Range;
use std::path::Path;
use tree_sitter::Node;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Go,
    Java,
    C,
    Cpp,
    Ruby,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A function, a type, a module or a macro.
    Item,
    /// A constant or a variable. Those inside functions are not symbols.
    Value,
    /// What repeats a name defined elsewhere: a prototype, or a Rust `impl`.
    Mention,
}

pub struct Definition {
    pub kind: Kind,
    pub name: Range<usize>,
    /// The type that it belongs to without standing inside it.
    pub receiver: Option<Range<usize>>,
    pub signature_end: usize,
}

impl Definition {
    /// Its signature runs up to `body`, or over all of `node`.
    fn new(kind: Kind, node: Node, name: Node, body: Option<Node>) -> Self {
        let signature_end = body.map_or(node.end_byte(), |body| body.start_byte());
        Self { kind, name: name.byte_range(), receiver: None, signature_end }
    }

    fn by_fields(kind: Kind, node: Node, name: &str, body: &str) -> Option<Self> {
        Some(Self::new(kind, node, node.child_by_field_name(name)?, node.child_by_field_name(body)))
    }

    fn item(node: Node) -> Option<Self> {
        Self::by_fields(Kind::Item, node, "name", "body")
    }
}

impl Language {
    pub const NAMES: &str = "Rust, Python, JavaScript, TypeScript, Go, Java, C, C++ or Ruby";

    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()? {
            "rs" => Self::Rust,
            "py" | "pyi" | "pyw" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "go" => Self::Go,
            "java" => Self::Java,
            "c" => Self::C,
            // A header may be either, and the C++ grammar reads nearly all of C.
            "h" | "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "ipp" => Self::Cpp,
            "rb" | "rake" => Self::Ruby,
            _ => return None,
        })
    }

    pub fn grammar(self) -> tree_sitter::Language {
        match self {
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
        }
        .into()
    }

    pub fn definition(self, node: Node) -> Option<Definition> {
        match self {
            Self::Rust => rust(node),
            Self::Python => python(node),
            Self::JavaScript | Self::TypeScript | Self::Tsx => script(node),
            Self::Go => go(node),
            Self::Java => java(node),
            Self::C | Self::Cpp => c(node),
            Self::Ruby => ruby(node),
        }
    }
}

pub fn is_comment(kind: &str) -> bool {
    matches!(kind, "comment" | "line_comment" | "block_comment")
}

pub fn is_attribute(kind: &str) -> bool {
    matches!(kind, "attribute_item" | "decorator" | "annotation" | "marker_annotation")
}

/// Whether what stands inside such a node is local to a function.
pub fn is_function(kind: &str) -> bool {
    is_script_function(kind)
        || matches!(
            kind,
            "function_item"
                | "function_definition"
                | "function_declaration"
                | "generator_function_declaration"
                | "method_definition"
                | "method_declaration"
                | "constructor_declaration"
                | "func_literal"
                | "lambda_expression"
                | "method"
                | "singleton_method"
        )
}

/// Whether `outer` only adds to its child `inner`, as `export`, `template<…>` and `const` do.
pub fn wraps(outer: Node, inner: Node) -> bool {
    match outer.kind() {
        "export_statement" | "ambient_declaration" | "decorated_definition" | "template_declaration" => true,
        // These can hold a group, whose members stand for themselves.
        "lexical_declaration"
        | "variable_declaration"
        | "expression_statement"
        | "type_declaration"
        | "const_declaration"
        | "var_declaration" => {
            outer.start_position().row == inner.start_position().row && outer.named_child(0) == Some(inner)
        }
        _ => false,
    }
}

/// Follows `step` for as long as it leads anywhere.
fn innermost<'a>(node: Node<'a>, step: impl Fn(&Node<'a>) -> Option<Node<'a>>) -> Node<'a> {
    std::iter::successors(Some(node), step).last().unwrap_or(node)
}

fn rust(node: Node) -> Option<Definition> {
    match node.kind() {
        "function_item"
        | "function_signature_item"
        | "struct_item"
        | "enum_item"
        | "union_item"
        | "trait_item"
        | "mod_item"
        | "type_item"
        | "associated_type" => Definition::item(node),
        "const_item" | "static_item" => Definition::by_fields(Kind::Value, node, "name", "value"),
        "macro_definition" => {
            let name = node.child_by_field_name("name")?;
            Some(Definition { signature_end: name.end_byte(), ..Definition::item(node)? })
        }
        "impl_item" => {
            let name = innermost(node.child_by_field_name("type")?, |outer| outer.child_by_field_name("type"));
            Some(Definition::new(Kind::Mention, node, name, node.child_by_field_name("body")))
        }
        _ => None,
    }
}

fn python(node: Node) -> Option<Definition> {
    match node.kind() {
        "function_definition" | "class_definition" => Definition::item(node),
        "type_alias_statement" => Some(Definition::new(Kind::Item, node, node.child_by_field_name("left")?, None)),
        "assignment" if node.child_by_field_name("left")?.kind() == "identifier" => {
            Definition::by_fields(Kind::Value, node, "left", "right")
        }
        _ => None,
    }
}

fn is_script_function(kind: &str) -> bool {
    matches!(kind, "arrow_function" | "function_expression" | "generator_function")
}

fn script(node: Node) -> Option<Definition> {
    let field = |name| node.child_by_field_name(name);
    let (name, value) = match node.kind() {
        "function_declaration"
        | "generator_function_declaration"
        | "function_signature"
        | "class_declaration"
        | "abstract_class_declaration"
        | "method_definition"
        | "method_signature"
        | "abstract_method_signature"
        | "interface_declaration"
        | "enum_declaration"
        | "internal_module"
        | "module" => return Definition::item(node),
        "type_alias_declaration" => {
            let body = field("value").filter(|value| value.kind() == "object_type");
            return Some(Definition::new(Kind::Item, node, field("name")?, body));
        }
        "variable_declarator" => (field("name").filter(|name| name.kind() == "identifier")?, field("value")),
        "public_field_definition" => (field("name")?, field("value")),
        "field_definition" => (field("property")?, field("value")),
        "pair" => (field("key")?, field("value")),
        "assignment_expression" => (field("left")?, field("right")),
        "export_statement" => {
            let value = field("value")?;
            let default = || node.children(&mut node.walk()).find(|child| child.kind() == "default");
            (value.child_by_field_name("name").or_else(default)?, Some(value))
        }
        _ => return None,
    };
    let is_variable = node.kind() == "variable_declarator";
    // A variable may hold a wrapped function, as in `const Row = memo(forwardRef((props) => …))`. A call after a dot
    // is more likely `items.map((item) => …)`.
    let unwrapped = if is_variable { value.map(|value| innermost(value, first_argument_of_plain_call)) } else { value };
    match unwrapped.filter(|value| is_script_function(value.kind()) || value.kind() == "class") {
        Some(function) => Some(Definition::new(Kind::Item, node, name, function.child_by_field_name("body"))),
        None => is_variable.then(|| Definition::new(Kind::Value, node, name, value)),
    }
}

fn first_argument_of_plain_call<'a>(call: &Node<'a>) -> Option<Node<'a>> {
    if call.child_by_field_name("function")?.kind() != "identifier" {
        return None;
    }
    call.child_by_field_name("arguments")?.named_child(0)
}

fn go(node: Node) -> Option<Definition> {
    match node.kind() {
        "function_declaration" | "method_elem" | "type_alias" => Definition::item(node),
        "method_declaration" => {
            let receiver = node.child_by_field_name("receiver")?.named_child(0);
            let receiver = receiver.and_then(|receiver| Some(receiver.child_by_field_name("type")?.byte_range()));
            Some(Definition { receiver, ..Definition::item(node)? })
        }
        "type_spec" => {
            let shape = node.child_by_field_name("type")?;
            let has_body = matches!(shape.kind(), "struct_type" | "interface_type");
            let body = if has_body { shape.child(1) } else { None };
            Some(Definition::new(Kind::Item, node, node.child_by_field_name("name")?, body))
        }
        "const_spec" | "var_spec" => Definition::by_fields(Kind::Value, node, "name", "value"),
        _ => None,
    }
}

fn java(node: Node) -> Option<Definition> {
    match node.kind() {
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "annotation_type_declaration"
        | "annotation_type_element_declaration"
        | "method_declaration"
        | "constructor_declaration"
        | "compact_constructor_declaration" => Definition::item(node),
        "field_declaration" | "constant_declaration" => {
            Definition::by_fields(Kind::Value, node.child_by_field_name("declarator")?, "name", "value")
        }
        _ => None,
    }
}

fn c(node: Node) -> Option<Definition> {
    let field = |name| node.child_by_field_name(name);
    match node.kind() {
        "struct_specifier" | "union_specifier" | "enum_specifier" | "class_specifier" | "namespace_definition" => {
            field("body").and(Definition::item(node))
        }
        "alias_declaration" | "concept_definition" => Definition::item(node),
        "preproc_function_def" => Definition::by_fields(Kind::Item, node, "name", "value"),
        // A macro without a value is nearly always an include guard.
        "preproc_def" => field("value").and(Definition::by_fields(Kind::Value, node, "name", "value")),
        "type_definition" => {
            let body = field("type")?.child_by_field_name("body");
            Some(Definition::new(Kind::Item, node, declared(field("declarator")?).name, body))
        }
        "function_definition" => {
            let initializers = node.children(&mut node.walk()).find(|child| child.kind() == "field_initializer_list");
            Some(Definition::new(Kind::Item, node, declared(field("declarator")?).name, initializers.or(field("body"))))
        }
        "declaration" | "field_declaration" => match declared(field("declarator")?) {
            Declared { name, is_function: true } => Some(Definition::new(Kind::Mention, node, name, None)),
            Declared { name, .. } if node.kind() == "declaration" => {
                let body = field("type").and_then(|shape| shape.child_by_field_name("body"));
                let value = field("declarator")?.child_by_field_name("value");
                Some(Definition::new(Kind::Value, node, name, body.or(value)))
            }
            _ => None,
        },
        _ => None,
    }
}

/// What a C declarator declares.
struct Declared<'a> {
    name: Node<'a>,
    /// This is false for a pointer to a function.
    is_function: bool,
}

fn declared(mut node: Node) -> Declared {
    let mut is_function = false;
    loop {
        let inner = match node.kind() {
            "operator_cast" => return Declared { name: node, is_function: true },
            "reference_declarator" | "parenthesized_declarator" | "attributed_declarator" => node.named_child(0),
            _ => node.child_by_field_name("declarator"),
        };
        let Some(inner) = inner else { return Declared { name: node, is_function } };
        is_function =
            node.kind() == "function_declarator" || (is_function && node.kind() == "parenthesized_declarator");
        node = inner;
    }
}

fn ruby(node: Node) -> Option<Definition> {
    match node.kind() {
        "method" | "singleton_method" | "class" | "module" => {
            let last = ["parameters", "superclass", "name"].iter().find_map(|name| node.child_by_field_name(name))?;
            Some(Definition { signature_end: last.end_byte(), ..Definition::item(node)? })
        }
        "assignment" if node.child_by_field_name("left")?.kind() == "constant" => {
            Definition::by_fields(Kind::Value, node, "left", "right")
        }
        _ => None,
    }
}
