//! The branches of `#if`, and the macros that a build would need to take the other ones.

use aclguard_checker::vendor::{Callee, constant};

use super::tokens::Token;
use super::{Reader, conditions};
use crate::syntax::{Name, integer};
use crate::texts::Position;

/// AscendCL calls in a branch that was not taken.
pub struct Skipped {
    pub sites: Vec<Position>,
    /// The definitions that lead towards it, in the form of a compiler's `-D`. There are none if
    /// the build is known not to take it.
    pub needs: Option<Vec<String>>,
}

/// An open `#if`.
pub(super) struct Conditional {
    pub is_active: bool,
    /// One of its branches was taken, so no later one can be.
    was_taken: bool,
    /// The definitions that would lead towards the current branch. No build takes one that has none.
    to_enter: Option<Vec<String>>,
    /// Those that would lead past the branch that was taken.
    to_pass: Option<Vec<String>>,
    /// The macro that its `#ifndef` asks about.
    pub missing: Option<Name>,
}

impl Conditional {
    pub fn within(outer: Option<&Self>) -> Self {
        let skipped = outer.filter(|outer| !outer.is_active);
        let to_pass = skipped.and_then(|outer| outer.to_enter.clone());
        Self {
            is_active: false,
            was_taken: skipped.is_some(),
            to_enter: None,
            to_pass,
            missing: None,
        }
    }
}

impl Reader<'_, '_> {
    fn holds(&mut self, directive: &Token, condition: &[Token]) -> bool {
        let is_defined = condition.first().is_some_and(|name| self.macros.is_defined(&name.text));
        match &*directive.text {
            "ifdef" | "elifdef" => is_defined,
            "ifndef" | "elifndef" => !is_defined,
            "else" => true,
            _ => conditions::holds(condition, &mut self.macros),
        }
    }

    pub(super) fn enter_branch(
        &mut self,
        it: &mut Conditional,
        directive: &Token,
        condition: &[Token],
    ) {
        let holds = self.holds(directive, condition);
        let to_change = self.definitions_that_change(directive, condition, holds);
        it.missing =
            condition.first().filter(|_| directive.is("ifndef")).map(|name| name.text.clone());
        it.is_active = holds && !it.was_taken;
        if it.is_active {
            (it.was_taken, it.to_pass) = (true, to_change);
        } else if it.was_taken {
            it.to_enter = it.to_pass.clone().filter(|_| holds || to_change.is_some());
        } else {
            it.to_enter = to_change;
        }
    }

    /// Looks for values of the macros that nobody has settled, with which the condition gives the other answer.
    fn definitions_that_change(
        &mut self,
        directive: &Token,
        condition: &[Token],
        holds: bool,
    ) -> Option<Vec<String>> {
        const MOST_TRIED: usize = 4;
        // A name that begins with an underscore belongs to another compiler or system.
        let is_open = |it: &&Token| {
            it.is_word()
                && !it.text.starts_with('_')
                && !matches!(&*it.text, "defined" | "true" | "false" | "WIN32")
                && (!self.macros.is_defined(&it.text) || self.defaults.contains(&it.text))
                && !self.settled.contains(&it.text)
                && constant(&it.text).is_none()
        };
        let open: Vec<_> =
            condition.iter().filter(is_open).take(MOST_TRIED).map(|it| it.text.clone()).collect();
        if self.is_built || open.is_empty() {
            return None;
        }
        let numbers = condition.iter().filter_map(|it| integer(&it.text)).take(MOST_TRIED);
        let values: Vec<_> =
            numbers.flat_map(|it| [it, it.saturating_add(1)]).map(|it| format!("={it}")).collect();
        for names in open.chunks(1).chain([&open[..]]) {
            for value in [""].into_iter().chain(values.iter().map(String::as_str)) {
                let definitions: Vec<_> =
                    names.iter().map(|name| format!("{name}{value}")).collect();
                let defaults: Vec<_> =
                    names.iter().map(|name| self.macros.undefine(name)).collect();
                definitions.iter().for_each(|it| _ = self.define(it));
                let changes = self.holds(directive, condition) != holds;
                names
                    .iter()
                    .zip(defaults)
                    .rev()
                    .for_each(|(name, it)| self.macros.restore(name, it));
                if changes {
                    return Some(definitions);
                }
            }
        }
        None
    }

    pub(super) fn note_skipped(&mut self, code: &[Token], branch: Option<&Conditional>) {
        let Some(branch) = branch.filter(|_| !code.is_empty()) else { return };
        let code = [vec![code[0].with(";")], self.macros.expand(code)].concat();
        let is_call = |it: &&[Token]| {
            // A word before the name makes it a declaration.
            let is_declared =
                it[0].is_word() && !it[1].starts_line && !matches!(&*it[0].text, "return" | "else");
            it[2].is("(")
                && !is_declared
                && Callee::named(&it[1].text).is_some()
                && self.program.is_site(&it[1].text, it[1].at)
        };
        let sites: Vec<_> = code.windows(3).filter(is_call).map(|it| it[1].at).collect();
        if !sites.is_empty() {
            self.program.skipped.push(Skipped { sites, needs: branch.to_enter.clone() });
        }
    }
}
