//! An [`Outline`] as Mermaid, as Graphviz and as text. Names are escaped, so they stay text in each.

use std::fmt::Write;

use super::{Edge, Node, Outline, Stage};

impl Stage {
    fn title(&self) -> String {
        format!("{} ({} task{})", self.name, self.tasks, if self.tasks == 1 { "" } else { "s" })
    }
}

impl Node {
    fn title(&self) -> String {
        let kind = self.operation.kind;
        self.operation.name.as_ref().map_or_else(|| kind.to_owned(), |name| format!("{kind} {name}"))
    }
}

impl Edge {
    fn title(&self) -> String {
        let fields = format!("[{}]", self.fields.join(", "));
        let parts: Vec<_> =
            [self.branch, self.routing, &fields].into_iter().filter(|it| !it.is_empty()).collect();
        parts.join(" ")
    }
}

/// Mermaid reads HTML and Markdown in labels, and `#…;` as any character.
fn for_mermaid(text: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || " ,.:()[]_".contains(letter);
    text.chars()
        .map(|it| if is_plain(it) { it.to_string() } else { format!("#{};", u32::from(it)) })
        .collect()
}

fn for_dot(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, " ")
}

impl Outline {
    /// The stages that have operations, each with those.
    fn filled_stages(&self) -> impl Iterator<Item = (usize, &Stage, Vec<(usize, &Node)>)> {
        let nodes = |stage| self.nodes.iter().enumerate().filter(|(_, node)| node.stage == stage).collect();
        let all = self.stages.iter().enumerate().map(move |(index, stage)| (index, stage, nodes(index)));
        all.filter(|(.., nodes): &(_, _, Vec<_>)| !nodes.is_empty())
    }

    fn edges(&self) -> impl Iterator<Item = (&Edge, usize)> {
        self.nodes.iter().enumerate().flat_map(|(to, node)| node.inputs.iter().map(move |edge| (edge, to)))
    }

    /// A Mermaid flowchart. Rows move between tasks on the thick arrows.
    pub fn to_mermaid(&self) -> String {
        let mut out = String::from("flowchart TD\n");
        for (index, stage, nodes) in self.filled_stages() {
            let _ = writeln!(out, "    subgraph s{index} [\"{}\"]", for_mermaid(&stage.title()));
            for (index, node) in nodes {
                let _ = writeln!(out, "        n{index}[\"{}\"]", for_mermaid(&node.title()));
            }
            out += "    end\n";
        }
        for (edge, to) in self.edges() {
            let arrow = if edge.routing.is_empty() { "-->" } else { "==>" };
            let _ = writeln!(out, "    n{} {arrow}|\"{}\"| n{to}", edge.from, for_mermaid(&edge.title()));
        }
        out
    }

    /// The same for Graphviz.
    pub fn to_dot(&self) -> String {
        let mut out = String::from("digraph trident {\n    node [shape=box, style=rounded];\n");
        for (index, stage, nodes) in self.filled_stages() {
            let _ = writeln!(
                out,
                "    subgraph cluster_{index} {{\n        label=\"{}\";",
                for_dot(&stage.title())
            );
            for (index, node) in nodes {
                let _ = writeln!(out, "        n{index} [label=\"{}\"];", for_dot(&node.title()));
            }
            out += "    }\n";
        }
        for (edge, to) in self.edges() {
            let style = if edge.routing.is_empty() { "" } else { ", style=bold" };
            let _ =
                writeln!(out, "    n{} -> n{to} [label=\"{}\"{style}];", edge.from, for_dot(&edge.title()));
        }
        out + "}\n"
    }

    /// The same as text: each stage with its numbered operations, and where each gets its rows.
    pub fn explain(&self) -> String {
        let mut out = String::new();
        for (_, stage, nodes) in self.filled_stages() {
            let _ = writeln!(out, "stage {}", stage.title().escape_debug());
            for (index, node) in nodes {
                let _ = write!(out, "  {index}: {}", node.title().escape_debug());
                node.inputs.iter().for_each(|edge| out += &format!(" <- {} {}", edge.from, edge.title()));
                out += "\n";
            }
        }
        out
    }
}
