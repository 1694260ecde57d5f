//! The call sites in a program's text, and whether some code may lead to one that no run has reached.

use std::collections::{BTreeSet, HashMap, HashSet};

use aclguard_checker::Coverage;

use crate::prelude::*;
use crate::texts::Texts;
use crate::walk::Node;

const IMPLIED_METHODS: [&str; 5] = ["__init__", "__del__", "__enter__", "__exit__", "__call__"];

#[derive(Default)]
pub struct Sites {
    pub unreached: BTreeSet<Position>,
    pub reached: HashSet<Position>,
}

impl Sites {
    /// Those of a library are not counted, as a program uses only a part of it.
    pub fn add(&mut self, texts: &Texts, sites: impl IntoIterator<Item = Position>) {
        let is_new = |at: &Position| !texts[at.file].is_library && !self.reached.contains(at);
        self.unreached.extend(sites.into_iter().filter(is_new));
    }

    pub fn add_to(&self, coverage: &mut Coverage, texts: &Texts) {
        coverage.reached += self.reached.len();
        coverage.missed.extend(self.unreached.iter().map(|&at| texts.place(at)));
    }
}

/// What a piece of code holds.
#[derive(Default)]
struct Contents<'a> {
    calls: Vec<Position>,
    /// The functions that it may call.
    callees: Vec<&'a Function>,
    assigned: HashSet<&'a Name>,
}

/// Who may call whom, by name alone.
pub struct CallGraph<'a> {
    by_name: HashMap<&'a str, Vec<&'a Function>>,
    contents: HashMap<usize, Contents<'a>>,
    /// The code from which every site has been reached. That stays so.
    exhausted: HashSet<usize>,
}

impl<'a> CallGraph<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut by_name = HashMap::<&str, Vec<_>>::new();
        let modules = program
            .units
            .iter()
            .filter(|_| program.is_python)
            .flat_map(|it| Node::Block(&it.statements).all());
        let nested =
            modules.filter_map(|it| if let Node::Function(it) = it { Some(it) } else { None });
        for function in
            program.functions.values().flatten().chain(nested).filter(|it| it.body.is_some())
        {
            let class =
                function.owner.as_deref().filter(|_| IMPLIED_METHODS.contains(&&*function.name));
            by_name
                .entry(class.unwrap_or(function.name.trim_start_matches('~')))
                .or_default()
                .push(function);
        }
        Self { by_name, contents: HashMap::new(), exhausted: HashSet::new() }
    }

    pub fn function_at(&self, name: &str, at: Position) -> Option<&'a Function> {
        self.by_name.get(name.trim_start_matches('~'))?.iter().copied().find(|it| it.at == at)
    }

    fn contents(&mut self, code: Node<'a>) -> &Contents<'a> {
        self.contents.entry(code.id()).or_insert_with(|| {
            let (mut contents, mut names, mut file) = (Contents::default(), BTreeSet::new(), None);
            for node in code.all() {
                match node {
                    Node::Type(it) => _ = names.insert(&it.name),
                    Node::Expression(it) => {
                        file = Some(it.at.file);
                        names.extend(it.name());
                        match &it.form {
                            Form::Call(call) => contents.calls.push(call.callee.at),
                            Form::Assign(target, ..) => contents.assigned.extend(target.name()),
                            _ => {}
                        }
                    }
                    Node::Block(_) | Node::Function(_) => {}
                }
            }
            for all in names.into_iter().filter_map(|name| self.by_name.get(&**name)) {
                // A folder of examples has the same helper in each file.
                let is_near = |it: &&Function| Some(it.at.file) == file && it.owner.is_none();
                let has_near = all.iter().any(is_near);
                contents.callees.extend(all.iter().copied().filter(|it| !has_near || is_near(it)));
            }
            contents
        })
    }

    /// Whether the code itself has a call that was not reached.
    pub fn holds_unreached(&mut self, code: Node<'a>, sites: &Sites) -> bool {
        self.contents(code).calls.iter().any(|at| sites.unreached.contains(at))
    }

    pub fn leads_to_unreached(&mut self, code: Node<'a>, sites: &Sites) -> bool {
        let (mut pending, mut seen) = (vec![code], HashSet::new());
        while let Some(code) = pending.pop() {
            if self.exhausted.contains(&code.id()) || !seen.insert(code.id()) {
                continue;
            }
            if self.holds_unreached(code, sites) {
                return true;
            }
            pending.extend(self.contents(code).callees.iter().copied().map(Node::Function));
        }
        self.exhausted.extend(seen);
        false
    }

    pub fn assigns_any(&mut self, code: Node<'a>, names: &[&Name]) -> bool {
        let assigned = &self.contents(code).assigned;
        names.iter().any(|name| assigned.contains(name))
    }
}
