//! Parses one line: a statement, a directive, or nothing.

use std::ops::Range;

use aclguard_hal::AclCode;

use super::directives::{self, Directive};
use super::tokens::{Cursor, Mistake, Parsed};

pub const DEEPEST_NESTING: usize = 16;
const USUAL_ITEMS: usize = 8;

pub enum Line<'a> {
    Empty,
    Directive(Directive<'a>, Range<usize>),
    Statement(Statement<'a>),
}

pub struct Statement<'a> {
    pub target: Option<(&'a str, Range<usize>)>,
    pub action: Action<'a>,
    /// Just past the semicolon.
    pub end: usize,
}

pub enum Action<'a> {
    Call(CallSyntax<'a>),
    Assign(Expression<'a>),
}

pub struct CallSyntax<'a> {
    pub name: &'a str,
    pub name_span: Range<usize>,
    pub arguments: Vec<Expression<'a>>,
    pub result: Option<RecordedResult<'a>>,
    /// `//= ?`: the result comes with a later `//@ return`.
    pub is_open: bool,
}

/// `//= CODE name=value ...`
pub struct RecordedResult<'a> {
    pub code: AclCode,
    pub outputs: Vec<(&'a str, i64)>,
}

pub struct Expression<'a> {
    pub form: Form<'a>,
    pub span: Range<usize>,
}

pub enum Form<'a> {
    Integer(i64),
    Fraction,
    Text(String),
    Name(&'a str),
    AddressOf(&'a str),
    Array(Vec<Expression<'a>>),
    /// Flat, so that a long chain does not nest.
    Or(Vec<Expression<'a>>),
    Sum(Vec<Expression<'a>>),
}

pub fn line<'a>(cursor: &mut Cursor<'a>) -> Parsed<Line<'a>> {
    let start = cursor.start();
    if is_directive(cursor.rest()) {
        cursor.eat("//@");
        let directive = directives::parse(cursor)?;
        let span = start..cursor.consumed();
        return if cursor.is_done() {
            Ok(Line::Directive(directive, span))
        } else {
            Err(cursor.unexpected("the end of the directive"))
        };
    }
    if is_lone_result(cursor.rest()) {
        return Err(Mistake::new(start..start + 3, "this result belongs to no call")
            .with_help("put it on the call's own line".to_owned()));
    }
    if cursor.is_done() { Ok(Line::Empty) } else { statement(cursor).map(Line::Statement) }
}

/// Tells `//@ soc` from a banner such as `//@@@@`.
fn is_directive(text: &str) -> bool {
    text.strip_prefix("//@").is_some_and(|rest| rest.trim_start().starts_with(char::is_alphabetic))
}

fn is_lone_result(text: &str) -> bool {
    text.strip_prefix("//=").is_some_and(|rest| rest.trim().parse::<i32>().is_ok())
}

fn statement<'a>(cursor: &mut Cursor<'a>) -> Parsed<Statement<'a>> {
    let first = cursor.name().ok_or_else(|| cursor.unexpected("a call"))?;
    let (target, mut action) = if cursor.eat("=") {
        let action = match expression(cursor, 0)? {
            Expression { form: Form::Name(name), span } if cursor.rest().starts_with('(') => {
                Action::Call(call(cursor, name, span)?)
            }
            value => Action::Assign(value),
        };
        (Some(first), action)
    } else if cursor.rest().starts_with('(') {
        (None, Action::Call(call(cursor, first.0, first.1)?))
    } else {
        let is_declaration = cursor.rest().starts_with(|c: char| c.is_alphabetic() || c == '*');
        let mistake = cursor.unexpected("`(` or `=`");
        let help = "an `.acl` file lists calls only; names need no declaration";
        return Err(if is_declaration { mistake.with_help(help.to_owned()) } else { mistake });
    };
    cursor.expect(";", "`;`")?;
    let end = cursor.consumed();
    if !cursor.is_done() {
        return Err(cursor
            .unexpected("the end of the line")
            .with_help("write one call per line".to_owned()));
    }
    let has_result = skip_to_result(cursor)?;
    let is_open = has_result && cursor.eat("?");
    let result = (has_result && !is_open).then(|| recorded_result(cursor)).transpose()?;
    if let Action::Call(call) = &mut action {
        (call.result, call.is_open) = (result, is_open);
    }
    Ok(Statement { target, action, end })
}

fn call<'a>(
    cursor: &mut Cursor<'a>,
    name: &'a str,
    name_span: Range<usize>,
) -> Parsed<CallSyntax<'a>> {
    cursor.expect("(", "`(`")?;
    let arguments = list(cursor, ")", 0)?;
    Ok(CallSyntax { name, name_span, arguments, result: None, is_open: false })
}

#[inline(always)]
fn list<'a>(cursor: &mut Cursor<'a>, close: &str, depth: usize) -> Parsed<Vec<Expression<'a>>> {
    if cursor.eat(close) {
        return Ok(Vec::new());
    }
    let mut items = Vec::with_capacity(USUAL_ITEMS);
    loop {
        items.push(expression(cursor, depth)?);
        if cursor.eat(close) {
            return Ok(items);
        }
        if !cursor.eat(",") {
            let help = match cursor.is_done() {
                true => Some("write each call on one line"),
                false if cursor.rest().starts_with('(') => {
                    Some("give each call a line of its own, and pass its result by name")
                }
                false => None,
            };
            let mistake = cursor.unexpected(&format!("`,` or `{close}`"));
            return Err(Mistake { help: help.map(str::to_owned).or(mistake.help), ..mistake });
        }
    }
}

pub fn expression<'a>(cursor: &mut Cursor<'a>, depth: usize) -> Parsed<Expression<'a>> {
    chain(cursor, "|", Form::Or, |cursor| {
        chain(cursor, "+", Form::Sum, |cursor| atom(cursor, depth))
    })
}

#[inline(always)]
fn chain<'a>(
    cursor: &mut Cursor<'a>,
    operator: &str,
    form: fn(Vec<Expression<'a>>) -> Form<'a>,
    operand: impl Fn(&mut Cursor<'a>) -> Parsed<Expression<'a>>,
) -> Parsed<Expression<'a>> {
    let first = operand(cursor)?;
    if !cursor.eat(operator) {
        return Ok(first);
    }
    let (start, mut operands) = (first.span.start, vec![first, operand(cursor)?]);
    while cursor.eat(operator) {
        operands.push(operand(cursor)?);
    }
    let span = start..operands.last().map_or(start, |last| last.span.end);
    Ok(Expression { form: form(operands), span })
}

fn atom<'a>(cursor: &mut Cursor<'a>, depth: usize) -> Parsed<Expression<'a>> {
    let start = cursor.start();
    if depth >= DEEPEST_NESTING && cursor.rest().starts_with(['{', '(']) {
        return Err(Mistake::new(
            start..start + 1,
            format!("brackets nest deeper than the limit of {DEEPEST_NESTING}"),
        ));
    }
    let form = if cursor.is_at_number() {
        cursor.number()?.map_or(Form::Fraction, Form::Integer)
    } else if cursor.rest().starts_with('"') {
        Form::Text(cursor.string()?)
    } else if cursor.eat("&") {
        Form::AddressOf(cursor.name().ok_or_else(|| cursor.unexpected("a name"))?.0)
    } else if cursor.eat("{") {
        Form::Array(list(cursor, "}", depth + 1)?)
    } else if cursor.eat("(") {
        let inner = expression(cursor, depth + 1)?;
        let is_closed = cursor.eat(")");
        let next = cursor.rest();
        let is_cast = if is_closed {
            next.starts_with(|c: char| c.is_alphanumeric() || c == '&')
        } else {
            next.starts_with('*')
        };
        if is_cast && matches!(inner.form, Form::Name(_)) {
            return Err(Mistake::new(start..cursor.consumed(), "casts are not part of the format")
                .with_help("remove the cast".to_owned()));
        }
        if !is_closed {
            return Err(cursor.unexpected("`)`"));
        }
        inner.form
    } else {
        match cursor.name().ok_or_else(|| cursor.unexpected("a value"))?.0 {
            "NULL" | "nullptr" | "false" => Form::Integer(0),
            "true" => Form::Integer(1),
            name => Form::Name(name),
        }
    };
    Ok(Expression { form, span: start..cursor.consumed() })
}

/// Finds `//=` among the comments after a statement. `//~` is for tests, and is a comment here.
fn skip_to_result(cursor: &mut Cursor<'_>) -> Parsed<bool> {
    let start = cursor.start();
    if is_directive(cursor.rest()) {
        return Err(Mistake::new(start..start + 3, "a directive needs a line of its own"));
    }
    while cursor.skip_to_comment() {
        cursor.eat("//");
        if cursor.next_char() == Some('=') && cursor.eat("=") && !cursor.rest().starts_with('=') {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn recorded_result<'a>(cursor: &mut Cursor<'a>) -> Parsed<RecordedResult<'a>> {
    let code =
        AclCode(cursor.integer("a return code", i64::from(i32::MIN)..=i64::from(u32::MAX))? as i32);
    let mut outputs = Vec::new();
    while !cursor.is_done() {
        let (name, _) =
            cursor.name().ok_or_else(|| cursor.unexpected("an output such as `status=1`"))?;
        cursor.expect("=", "`=` and the output's value")?;
        outputs.push((name, cursor.integer("the output's value", i64::MIN..=i64::MAX)?));
    }
    Ok(RecordedResult { code, outputs })
}
