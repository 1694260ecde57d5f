//! Tells the success path from the look of an `if`, for conditions that cannot be evaluated.

use aclguard_checker::vendor::is_vendor_name;

use super::syntax::{Expression, Form, If, Initial, Operator, Statement};

/// A message in one of a branch's last statements says what the branch is for.
const LAST_STATEMENTS: usize = 6;
const ERROR_WORDS: [&str; 9] =
    ["error", "fail", "fatal", "invalid", "usage", "cannot", "can not", "unsupport", "失败"];

#[derive(Clone, Copy, Default)]
pub struct Branches {
    pub then: Branch,
    pub otherwise: Branch,
    /// It only replaces the value that it tests, as `if (size <= 0) size = 1;` does.
    pub is_clamp: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Branch {
    pub fails: bool,
    /// It says so with an exception, an exit or a message, and not just with the value that it returns.
    pub surely_fails: bool,
    /// It ends in a jump.
    pub leaves: bool,
    /// The jump at its end also ends the loop around it.
    pub ends_loop: bool,
    pub work: Work,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    #[default]
    Nothing,
    Calls,
    VendorCalls,
}

pub fn has_any(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}

pub fn means_success(name: &str) -> bool {
    let name = name.to_lowercase();
    name.contains("success")
        || name.ends_with("error_none")
        || name == "ok"
        || name.ends_with("_ok")
}

/// Whether a variable of this name usually holds a return code.
pub fn is_status(name: &str) -> bool {
    let name = name.trim_matches(|c: char| c == '_' || c.is_ascii_digit()).to_lowercase();
    matches!(&*name, "rc" | "res" | "status" | "code" | "errno")
        || ["ret", "err", "error", "retcode", "errcode"].iter().any(|end| name.ends_with(end))
}

/// Whether the function only tests its arguments, so that its message reports no failure.
pub fn is_check(name: &str) -> bool {
    has_any(name, &["check", "assert", "verify", "require", "expect", "ensure", "_if"])
}

pub fn branch(condition: Expression, then: Vec<Statement>, otherwise: Vec<Statement>) -> Statement {
    let is_clamp = otherwise.is_empty() && is_clamp(&condition, &then);
    let branches =
        Branches { then: Branch::of(&then), otherwise: Branch::of(&otherwise), is_clamp };
    Statement::If(Box::new(If { condition, then, otherwise, branches }))
}

fn is_clamp(condition: &Expression, then: &[Statement]) -> bool {
    let mut direct = Vec::new();
    flatten(then, &mut direct);
    let [Statement::Evaluate(Expression { form: Form::Assign(target, None, value), .. })] =
        direct[..]
    else {
        return false;
    };
    let compared = if let Form::Not(inner) = &condition.form { inner } else { condition };
    let Form::Binary(_, left, right) = &compared.form else { return false };
    let is_tested = target.name().is_some() && [left.name(), right.name()].contains(&target.name());
    is_tested && work_in(value) == Work::Nothing
}

/// After `if (...) return;` the rest of the block is the other branch.
pub fn infer_else_branches(mut block: Vec<Statement>) -> Vec<Statement> {
    for index in block.len().saturating_sub(LAST_STATEMENTS)..block.len() {
        if let [Statement::If(choice), rest @ ..] = &mut block[index..]
            && choice.otherwise.is_empty()
            && choice.branches.then.leaves
            && !rest.iter().any(|statement| matches!(statement, Statement::If(_)))
        {
            let rest = Branch::of(rest);
            // `if (kind == FLOAT) return 4;` before a final `throw` is no failure.
            let then = &mut choice.branches.then;
            then.fails &= then.surely_fails || !rest.surely_fails;
            let is_predicate = choice.branches.then.fails;
            choice.branches.otherwise = Branch { fails: rest.fails && !is_predicate, ..rest };
        }
        // A search that would fail after its loop finds something within it.
        let (search, rest) = block[index..].split_at_mut(1);
        let body = match &mut search[0] {
            Statement::ForEach(it) => &mut it.body,
            Statement::Loop(it) if it.step.is_some() => &mut it.body,
            _ => continue,
        };
        if let [Statement::If(test)] = &mut body[..]
            && matches!(test.then.last(), Some(Statement::Return(Some(_))))
            && !test.branches.then.fails
            && test.otherwise.is_empty()
            && Branch::of(rest).fails
        {
            test.branches.otherwise.fails = true;
        }
    }
    block
}

impl Branch {
    pub fn of(block: &[Statement]) -> Self {
        let mut direct = Vec::new();
        flatten(block, &mut direct);
        let work = work_of(block);
        let reports_error = direct.iter().rev().take(LAST_STATEMENTS).any(|statement| {
            matches!(statement, Statement::Evaluate(expression) if is_error_message(expression))
        });
        let (leaves, ends_loop, fails) = match direct.last() {
            Some(Statement::Throw(_) | Statement::Goto(_)) => (true, true, true),
            Some(Statement::Return(Some(value))) => {
                let passes_on = direct.len() == 1 && value.name().is_some_and(|it| is_status(it));
                (true, true, passes_on || is_failure(value))
            }
            Some(Statement::Return(None) | Statement::Break) => (true, true, false),
            Some(Statement::Continue) => (true, false, false),
            Some(Statement::Evaluate(Expression { form: Form::Call(call), .. }))
                if call.callee.name().is_some_and(|name| is_exit(name)) =>
            {
                let first = call.arguments.first().map(|argument| &argument.value.form);
                (true, true, !matches!(first, Some(Form::Int(0))))
            }
            _ => (false, false, false),
        };
        let surely_fails =
            reports_error || fails && !matches!(direct.last(), Some(Statement::Return(_)));
        Self { fails: fails || reports_error, surely_fails, leaves, ends_loop, work }
    }
}

pub fn is_exit(name: &str) -> bool {
    matches!(name, "exit" | "_exit" | "_Exit" | "quick_exit" | "abort" | "terminate" | "quit")
}

/// The statements that surely run, up to a label.
fn flatten<'a>(block: &'a [Statement], direct: &mut Vec<&'a Statement>) {
    for statement in block {
        match statement {
            Statement::Block(inner) => flatten(inner, direct),
            Statement::Loop(it)
                if matches!(it.condition.form, Form::Int(0) | Form::Bool(false)) =>
            {
                flatten(&it.body, direct);
            }
            Statement::Label(_) => return,
            _ => direct.push(statement),
        }
    }
}

fn is_failure(value: &Expression) -> bool {
    match &value.form {
        Form::Int(value) => *value != 0,
        Form::Bool(false) | Form::Null => true,
        Form::List(items) => items.iter().any(|item| is_failure(&item.value)),
        _ => value.name().is_some_and(|name| {
            !is_status(name) && has_any(name, &["fail", "err", "invalid"]) && !means_success(name)
                || name.ends_with("ERROR")
        }),
    }
}

fn is_error_message(expression: &Expression) -> bool {
    match &expression.form {
        Form::Text(text) => has_any(text, &ERROR_WORDS),
        Form::Call(call) => call.callee.name().is_some_and(|name| {
            !is_check(name)
                && !is_vendor_name(name)
                && (has_any(name, &["error", "fatal", "usage", "loge"])
                    || call.arguments.iter().any(|argument| is_error_message(&argument.value)))
        }),
        Form::Binary(Operator::ShiftLeft | Operator::Remainder | Operator::Add, left, right) => {
            is_error_message(left) || is_error_message(right)
        }
        Form::Unknown(parts) => parts.iter().any(is_error_message),
        Form::Cast(_, inner) => is_error_message(inner),
        _ => expression.name().is_some_and(|name| matches!(&**name, "cerr" | "stderr")),
    }
}

fn work_of(block: &[Statement]) -> Work {
    let of_statement = |statement: &Statement| match statement {
        Statement::Evaluate(value) | Statement::Return(Some(value)) => work_in(value),
        Statement::Declare(variable) => match &variable.initial {
            Initial::Value(value) => work_in(value),
            _ => Work::Nothing,
        },
        Statement::Block(inner) => work_of(inner),
        Statement::If(it) => {
            work_in(&it.condition).max(it.branches.then.work).max(it.branches.otherwise.work)
        }
        Statement::Loop(it) => work_of(&it.body),
        Statement::ForEach(it) => work_of(&it.body),
        Statement::Switch(it) => work_of(&it.body),
        Statement::Try(it) => work_of(&it.body),
        Statement::With(it) => work_of(&it.body),
        _ => Work::Nothing,
    };
    block.iter().map(of_statement).max().unwrap_or_default()
}

pub fn work_in(expression: &Expression) -> Work {
    match &expression.form {
        Form::Call(call) => {
            let mut root = &call.callee;
            while let Form::Member(inner, _) = &root.form {
                root = inner;
            }
            let own = match (root.name(), call.callee.name()) {
                (Some(root), _) if &**root == "acl" || is_vendor_name(root) => Work::VendorCalls,
                (_, Some(name)) if has_any(name, &["print", "log"]) => Work::Nothing,
                _ => Work::Calls,
            };
            call.arguments.iter().map(|argument| work_in(&argument.value)).fold(own, Work::max)
        }
        Form::Assign(_, _, inner) | Form::Not(inner) | Form::Cast(_, inner) => work_in(inner),
        Form::Binary(_, left, right) | Form::And(left, right) | Form::Or(left, right) => {
            work_in(left).max(work_in(right))
        }
        Form::Block(block) => work_of(block),
        Form::New(..) | Form::Delete(_) => Work::Calls,
        _ => Work::Nothing,
    }
}
