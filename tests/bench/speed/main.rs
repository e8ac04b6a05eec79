//! What memward costs an agent, on Linux: `cargo bench --bench speed [-- SIZE… --claude-mem --embeddings]`. It fails if a target
//! is missed.

#[path = "../../blackbox/harness/mod.rs"]
pub mod harness;

mod claude_mem;
mod corpus;
mod embeddings;
mod measure;
mod memward;

use std::process::ExitCode;

const SIZES: [usize; 3] = [7_000, 70_000, 700_000];
const TARGETED: usize = 70_000;
const CLIENTS: usize = 16;

/// Times are medians in milliseconds, and memory is resident MiB.
#[derive(Default)]
struct Figures {
    baseline: f64,
    fsync: Option<f64>,
    /// Capture, session start and prompt.
    hooks: [f64; 3],
    command: Option<f64>,
    search: [f64; 3],
    events: f64,
    start: f64,
    fresh: f64,
    peak: f64,
    mcp: f64,
    idle: Option<f64>,
    import: Option<f64>,
}

impl Figures {
    fn rows(&self) -> [(&'static str, Option<f64>); 16] {
        let ratio = |time: f64| time / self.baseline;
        [
            ("`/bin/true`, ms", Some(self.baseline)),
            ("A 4 KiB write and fsync, ms", self.fsync),
            ("Capture hook, × `/bin/true`", Some(ratio(self.hooks[0]))),
            ("Session-start hook, ×", Some(ratio(self.hooks[1]))),
            ("Prompt hook, ×", Some(ratio(self.hooks[2]))),
            ("`memward search`, five words, ×", self.command.map(ratio)),
            ("API search, rare word, ms", Some(self.search[0])),
            ("API search, middling word, ms", Some(self.search[1])),
            ("API search, common word, ms", Some(self.search[2])),
            ("Events a second, 16 clients", Some(self.events)),
            ("Start to first answer, ms", Some(self.start)),
            ("Daemon freshly started, MiB", Some(self.fresh)),
            ("Daemon at its peak, MiB", Some(self.peak)),
            ("MCP server, MiB", Some(self.mcp)),
            ("CPU in 5 idle seconds, ms", self.idle),
            ("Import, s", self.import),
        ]
    }

    fn targets_with_embeddings(&self, [own, reference]: [f64; 2]) -> Vec<(&'static str, f64, f64)> {
        vec![
            ("embedding against onnxruntime", own / reference, 1.5),
            ("prompt hook", self.hooks[2] / self.baseline, 40.0),
            ("peak", self.peak, 160.0),
            ("idle CPU", self.idle.unwrap(), 0.5),
        ]
    }

    /// Each figure with the most that it may be.
    fn targets(&self, rival: Option<&Self>, tenfold: Option<&Self>) -> Vec<(&'static str, f64, f64)> {
        let ratio = |figures: &Self, hook: usize| figures.hooks[hook] / figures.baseline;
        let command = |figures: &Self| figures.command.unwrap() / figures.baseline;
        let mut targets = vec![
            ("capture hook", ratio(self, 0), 3.5),
            ("session-start hook", ratio(self, 1), 10.0),
            ("prompt hook", ratio(self, 2), 15.0),
            ("search command", command(self), 10.0),
            ("fresh daemon", self.fresh, 25.0),
            ("peak", self.peak, 128.0),
            ("MCP server", self.mcp, 15.0),
            ("idle CPU", self.idle.unwrap(), 0.5),
            ("import", self.import.unwrap(), 30.0),
        ];
        targets.extend(rival.into_iter().flat_map(|rival| {
            [
                ("rare word", self.search[0], rival.search[0]),
                ("middling word", self.search[1], rival.search[1]),
                ("common word", self.search[2], rival.search[2] / 3.0),
                ("20 times claude-mem's events", 20.0 * rival.events, self.events),
                ("start", self.start, rival.start / 5.0),
            ]
        }));
        // Flat is taken to mean within a quarter.
        targets.extend(tenfold.into_iter().flat_map(|large| {
            [
                ("growth of capture", ratio(large, 0) / ratio(self, 0), 1.25),
                ("growth of session start", ratio(large, 1) / ratio(self, 1), 1.25),
                ("growth of the search command", command(large) / command(self), 10.0),
                ("growth of the common word", large.search[2] / self.search[2], 10.0),
                ("prompt hook at ten times the size", ratio(large, 2), 25.0),
                ("peak at ten times the size", large.peak, 128.0),
            ]
        }));
        targets
    }
}

fn main() -> ExitCode {
    let named = Vec::from_iter(std::env::args().filter_map(|word| word.parse::<usize>().ok()));
    let sizes = if named.is_empty() { SIZES.into() } else { named };
    let modules = std::env::args().any(|word| word == "--claude-mem").then(claude_mem::prepare);
    let (now, mut columns) = (jiff::Timestamp::now().as_millisecond(), Vec::new());
    let with_embeddings = std::env::args().any(|word| word == "--embeddings");
    let engines = with_embeddings.then(embeddings::engines);
    if let Some([own, reference]) = engines {
        println!("A passage takes {own:.1} ms to embed, and {reference:.1} ms under onnxruntime.\n");
    }
    for size in sizes {
        columns.push(("memward", size, memward::measure(size, now, with_embeddings)));
        columns.extend(
            modules
                .iter()
                .filter(|_| size <= TARGETED)
                .map(|modules| ("claude-mem", size, claude_mem::measure(modules, size, now))),
        );
    }

    println!("| |{}", String::from_iter(columns.iter().map(|(tool, size, _)| format!(" {tool}, {size} |"))));
    println!("|---|{}", "---|".repeat(columns.len()));
    for (row, (name, _)) in columns[0].2.rows().iter().enumerate() {
        let cell = |value: f64| format!("{value:.*}", if value < 1.0 { 2 } else { usize::from(value < 100.0) });
        let cells =
            columns.iter().map(|(.., figures)| format!(" {} |", figures.rows()[row].1.map(cell).unwrap_or_default()));
        println!("| {name} |{}", String::from_iter(cells));
    }

    let column = |wanted| columns.iter().find(|(tool, size, _)| (*tool, *size) == wanted).map(|(.., figures)| figures);
    let targets = column(("memward", TARGETED)).map(|own| match engines {
        Some(engines) => own.targets_with_embeddings(engines),
        None => own.targets(column(("claude-mem", TARGETED)), column(("memward", 10 * TARGETED))),
    });
    let missed = Vec::from_iter(targets.into_iter().flatten().filter(|(_, figure, most)| figure > most));
    missed.iter().for_each(|(name, figure, most)| println!("Missed: {name} is {figure:.2}, and may be {most:.2}"));
    if missed.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
