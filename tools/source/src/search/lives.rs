//! The order in which a class's user would call its methods, to judge by their names.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::branches::has_any;
use crate::machine::entries::{Entry, Life};
use crate::prelude::*;
use crate::starts::Candidate;
use crate::syntax::Mentions;

const SETS_UP: [&str; 13] = [
    "init",
    "setup",
    "set_up",
    "prepare",
    "load",
    "create",
    "open",
    "start",
    "alloc",
    "malloc",
    "build",
    "config",
    "__enter__",
];
const TEARS_DOWN: [&str; 15] = [
    "destroy", "destory", "release", "free", "unload", "close", "final", "deinit", "uninit",
    "clean", "shutdown", "teardown", "stop", "__del__", "__exit__",
];

const FETCHES: [&str; 5] = ["output", "result", "post", "download", "fetch"];

struct Method<'a> {
    entry: Entry<'a>,
    name: &'a Name,
    at: Position,
    /// Where its class declares it.
    declared: Position,
    mentions: &'a Mentions,
}

/// The methods of each class, by its name and its file.
pub struct Lives<'a> {
    program: &'a Program,
    methods: HashMap<(&'a Name, FileId), Vec<Method<'a>>>,
    /// The functions that can lead to an AscendCL call.
    leading: HashSet<Position>,
}

impl Method<'_> {
    /// One that queues work and then waits is there for that work.
    fn is_for_waiting(&self) -> bool {
        let mentions = |words: &[&str]| self.mentions.names.iter().any(|it| has_any(it, words));
        has_any(&self.name.to_lowercase().replace("async", ""), &["stream", "wait", "sync"])
            || mentions(&["synchronize"]) && !mentions(&["async", "aclnn", "launch"])
    }
}

fn tears_down(name: &str) -> bool {
    name.starts_with('~') || has_any(name, &TEARS_DOWN)
}

fn sets_up(name: &str) -> bool {
    has_any(name, &SETS_UP)
        && !tears_down(name)
        && !has_any(name, &["upload", "download", "__init__"])
}

impl<'a> Lives<'a> {
    pub fn new(program: &'a Program, candidates: &[Candidate<'a>]) -> Self {
        let mut methods = HashMap::<_, Vec<_>>::new();
        for overloads in program.functions.values() {
            for it in overloads.iter().filter(|it| it.body.is_some()) {
                let Some(class) =
                    it.owner.as_ref().and_then(|name| program.class(name, it.at.file))
                else {
                    continue;
                };
                let declaration = overloads
                    .iter()
                    .find(|other| other.owner == it.owner && other.at.file == class.at.file);
                let (entry, declared) = (Entry::Function(it), declaration.unwrap_or(it).at);
                let method =
                    Method { entry, name: &it.name, at: it.at, declared, mentions: &it.mentions };
                methods.entry((&class.name, class.at.file)).or_default().push(method);
            }
        }
        for it in program.units.iter().flat_map(|unit| &unit.definitions) {
            let method = Method {
                entry: Entry::Definition(it),
                name: &it.name,
                at: it.at,
                declared: it.at,
                mentions: &it.mentions,
            };
            if let Some(class) = &it.class {
                methods.entry((class, it.at.file)).or_default().push(method);
            }
        }
        methods.values_mut().for_each(|all| all.sort_by_key(|it| (it.declared, it.at)));
        Self { program, methods, leading: candidates.iter().map(|it| it.at).collect() }
    }

    /// `None` unless the entry is a method, and no constructor.
    pub fn around(&self, entry: Entry<'a>) -> Option<Rc<Life<'a>>> {
        let (class, owner, name, at) = match entry {
            Entry::Function(it) => {
                let class = self.program.class(it.owner.as_ref()?, it.at.file)?;
                (Some(class), (&class.name, class.at.file), &it.name, it.at)
            }
            Entry::Definition(it) => (None, (it.class.as_ref()?, it.at.file), &it.name, it.at),
            _ => return None,
        };
        if name == owner.0 || &**name == "__init__" {
            return None;
        }
        let own = self.methods.get(&owner)?;
        let bases =
            class.map(|it| self.program.class_and_bases(&it.name, it.at.file)).unwrap_or_default();
        let bases =
            bases.into_iter().skip(1).rev().filter_map(|base| self.program.class(base, owner.1));
        let inherited =
            bases.filter_map(|base| self.methods.get(&(&base.name, base.at.file))).flatten();
        let inherited = inherited.filter(|it| {
            own.iter().all(|own| own.name != it.name)
                && !self.program.classes.contains_key(it.name.trim_start_matches('~'))
        });
        let methods: Vec<_> = inherited.chain(own).collect();
        let called: HashSet<_> = methods
            .iter()
            .flat_map(|it| it.mentions.names.iter().filter(|name| *name != it.name))
            .collect();
        // What another method calls is not the user's to call.
        let mut public: Vec<_> =
            methods.iter().filter(|it| !called.contains(it.name) && it.name != owner.0).collect();
        public.dedup_by_key(|it| it.name);
        let leading = || public.iter().filter(|it| self.leading.contains(&it.at));
        let earlier = leading().take_while(|it| it.name != name || !sets_up(name));
        let ends: Vec<_> = leading().filter(|it| tears_down(it.name) && it.name != name).collect();
        let destructor = ends.iter().find(|it| it.name.starts_with('~') || &**it.name == "__del__");
        // Several would need an order.
        let end =
            destructor.or(ends.first().filter(|_| ends.len() == 1)).filter(|_| !tears_down(name));
        let fetches = |it: &Method<'_>| {
            has_any(it.name, &FETCHES) && !sets_up(it.name) && !tears_down(it.name)
        };
        let is_work = !sets_up(name) && !tears_down(name) && !has_any(name, &FETCHES);
        Some(Rc::new(Life {
            class: class.map(|class| (class, self.constructor(class, own))),
            set_up: earlier
                .filter(|it| sets_up(it.name) && it.name != name)
                .map(|it| it.entry)
                .collect(),
            follow_up: leading().filter(|it| is_work && fetches(it)).map(|it| it.entry).collect(),
            tear_down: end.map(|it| it.entry),
            can_wait: methods
                .iter()
                .any(|it| it.at != at && !tears_down(it.name) && it.is_for_waiting()),
        }))
    }

    fn constructor(&self, class: &Class, methods: &[Method<'a>]) -> Option<&'a Function> {
        let all = methods.iter().filter(|it| *it.name == class.name);
        let all =
            all.filter_map(|it| if let Entry::Function(it) = it.entry { Some(it) } else { None });
        let copies =
            |it: &Function| matches!(&it.parameters[..], [only] if only.kind.name == class.name);
        all.filter(|it| !copies(it)).rev().max_by_key(|it| self.leading.contains(&it.at))
    }
}
