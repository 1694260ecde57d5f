//! Parses one line: a statement, a directive, or nothing.

use std::ops::Range;

use aclguard_hal::AclCode;

use super::directives::{self, Directive};
use super::tokens::{Cursor, Mistake, Parsed};

pub const DEEPEST_NESTING: usize = 16;

pub enum Line<'a> {
    Empty,
    Directive(Directive<'a>, Range<usize>),
    Statement(Statement<'a>),
}

pub struct Statement<'a> {
    pub target: Option<&'a str>,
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
    /// Those of all arguments, one after the other.
    pub terms: Expression<'a>,
    pub argument_count: usize,
    pub result: Option<RecordedResult<'a>>,
    /// `//= ?`: the result comes with a later `//@ return`.
    pub is_open: bool,
}

impl<'a> CallSyntax<'a> {
    /// The outermost term of each argument.
    pub fn arguments(&self) -> impl Iterator<Item = &'a Term<'a>> {
        self.terms.iter().filter(|term| term.is_argument)
    }
}

/// `//= CODE name=value ...`
pub struct RecordedResult<'a> {
    pub code: AclCode,
    pub outputs: Vec<(&'a str, i64)>,
}

/// Terms in postfix order, so that an expression neither allocates nor nests.
pub type Expression<'a> = &'a [Term<'a>];

/// The terms of one line. The caller lends it, and so can keep it from line to line.
pub type Terms<'a> = Vec<Term<'a>>;

pub struct Term<'a> {
    pub form: Form<'a>,
    /// It includes the term's operands.
    pub span: Range<usize>,
    /// It is the last term of a call's argument.
    is_argument: bool,
}

#[derive(Clone, Copy)]
pub enum Form<'a> {
    Integer(i64),
    Fraction,
    /// What stands between a string's quotes.
    Text(&'a str),
    Name(&'a str),
    AddressOf(&'a str),
    /// An array of this many values, which come before it.
    Array(usize),
    /// These join the two values before them.
    Or,
    Sum,
}

#[inline]
pub fn line<'a: 't, 't>(cursor: &mut Cursor<'a>, terms: &'t mut Terms<'a>) -> Parsed<Line<'t>> {
    terms.clear();
    if !cursor.is_done() {
        return statement(cursor, terms).map(Line::Statement);
    }
    let (start, comment) = (cursor.consumed(), cursor.rest());
    if is_directive(comment) {
        cursor.eat("//@");
        let directive = directives::parse(cursor, terms)?;
        let span = start..cursor.consumed();
        return if cursor.is_done() {
            Ok(Line::Directive(directive, span))
        } else {
            Err(cursor.unexpected("the end of the directive"))
        };
    }
    if is_lone_result(comment) {
        return Err(Mistake::new(start..start + 3, "this result belongs to no call")
            .with_help("put it on the call's own line".to_owned()));
    }
    Ok(Line::Empty)
}

/// Tells `//@ soc` from a banner such as `//@@@@`.
fn is_directive(text: &str) -> bool {
    text.strip_prefix("//@").is_some_and(|rest| rest.trim_start().starts_with(char::is_alphabetic))
}

fn is_lone_result(text: &str) -> bool {
    text.strip_prefix("//=").is_some_and(|rest| rest.trim().parse::<i32>().is_ok())
}

#[inline]
fn statement<'a: 't, 't>(
    cursor: &mut Cursor<'a>,
    terms: &'t mut Terms<'a>,
) -> Parsed<Statement<'t>> {
    let first = cursor.name("a call")?;
    let (target, function) = if cursor.is_at("(") {
        (None, Some(first))
    } else if cursor.eat("=") {
        let function = match expression(cursor, terms)? {
            [Term { form: Form::Name(name), span, .. }] if cursor.is_at("(") => {
                Some((*name, span.clone()))
            }
            _ => None,
        };
        (Some(first.0), function)
    } else {
        let is_declaration = cursor.rest().starts_with(|c: char| c.is_alphabetic() || c == '*');
        let mistake = cursor.unexpected("`(` or `=`");
        let help = "an `.acl` file lists calls only; names need no declaration";
        return Err(if is_declaration { mistake.with_help(help.to_owned()) } else { mistake });
    };
    let mut argument_count = 0;
    if function.is_some() && cursor.eat("(") {
        terms.clear();
        argument_count = list(cursor, terms, ")", 0)?;
    }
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
    let action = match function {
        Some((name, name_span)) => {
            Action::Call(CallSyntax { name, name_span, terms, argument_count, result, is_open })
        }
        None => Action::Assign(terms),
    };
    Ok(Statement { target, action, end })
}

/// Returns the number of items. At depth 0 they are a call's arguments.
#[inline(always)]
fn list<'a>(
    cursor: &mut Cursor<'a>,
    terms: &mut Terms<'a>,
    close: &str,
    depth: usize,
) -> Parsed<usize> {
    if cursor.eat(close) {
        return Ok(0);
    }
    let mut count = 0;
    loop {
        value(cursor, terms, depth)?;
        if let Some(last) = terms.last_mut() {
            last.is_argument = depth == 0;
        }
        count += 1;
        if !cursor.eat(",") {
            return if cursor.eat(close) { Ok(count) } else { Err(unclosed_list(cursor, close)) };
        }
    }
}

fn unclosed_list(cursor: &mut Cursor<'_>, close: &str) -> Box<Mistake> {
    let mistake = cursor.unexpected(&format!("`,` or `{close}`"));
    let help = if cursor.is_done() {
        "write each call on one line"
    } else if cursor.is_at("(") {
        "give each call a line of its own, and pass its result by name"
    } else {
        return mistake;
    };
    mistake.with_help(help.to_owned())
}

/// The only expression of its line.
pub fn expression<'a, 't>(
    cursor: &mut Cursor<'a>,
    terms: &'t mut Terms<'a>,
) -> Parsed<&'t [Term<'a>]> {
    value(cursor, terms, 0)?;
    Ok(terms)
}

#[inline(always)]
fn value<'a>(cursor: &mut Cursor<'a>, terms: &mut Terms<'a>, depth: usize) -> Parsed<()> {
    atom(cursor, terms, depth)?;
    if matches!(cursor.peek(), b'+' | b'|') { operations(cursor, terms, depth) } else { Ok(()) }
}

/// What follows the first atom of a value. `+` binds more tightly than `|`.
fn operations<'a>(cursor: &mut Cursor<'a>, terms: &mut Terms<'a>, depth: usize) -> Parsed<()> {
    let last = |terms: &Terms<'_>| terms.last().map_or(0..0, |term| term.span.clone());
    let join = |terms: &mut Terms<'a>, form, start| {
        terms.push(Term { form, span: start..last(terms).end, is_argument: false });
    };
    let addends = |cursor: &mut Cursor<'a>, terms: &mut Terms<'a>| -> Parsed<()> {
        let start = last(terms).start;
        while cursor.eat("+") {
            atom(cursor, terms, depth)?;
            join(terms, Form::Sum, start);
        }
        Ok(())
    };
    let start = last(terms).start;
    addends(cursor, terms)?;
    while cursor.eat("|") {
        atom(cursor, terms, depth)?;
        addends(cursor, terms)?;
        join(terms, Form::Or, start);
    }
    Ok(())
}

#[inline]
fn atom<'a>(cursor: &mut Cursor<'a>, terms: &mut Terms<'a>, depth: usize) -> Parsed<()> {
    let (first, start) = (cursor.peek(), cursor.consumed());
    let form = match first {
        b'0'..=b'9' | b'-' => cursor.number()?.map_or(Form::Fraction, Form::Integer),
        b'"' => Form::Text(cursor.written_string()?),
        b'{' | b'(' => bracketed(cursor, terms, depth + 1)?,
        b'&' if cursor.eat("&") => Form::AddressOf(cursor.name("a name")?.0),
        _ => match cursor.name("a value")?.0 {
            "NULL" | "nullptr" | "false" => Form::Integer(0),
            "true" => Form::Integer(1),
            name => Form::Name(name),
        },
    };
    terms.push(Term { form, span: start..cursor.consumed(), is_argument: false });
    Ok(())
}

/// Returns the outermost form, and leaves its operands in `terms`.
#[inline(never)]
fn bracketed<'a>(cursor: &mut Cursor<'a>, terms: &mut Terms<'a>, depth: usize) -> Parsed<Form<'a>> {
    let start = cursor.start();
    if depth > DEEPEST_NESTING {
        let message = format!("brackets nest deeper than the limit of {DEEPEST_NESTING}");
        return Err(Mistake::new(start..start + 1, message));
    }
    if cursor.eat("{") {
        return list(cursor, terms, "}", depth).map(Form::Array);
    }
    cursor.eat("(");
    value(cursor, terms, depth)?;
    let inner = terms.pop().map_or(Form::Fraction, |term| term.form);
    let is_closed = cursor.eat(")");
    let next = cursor.rest();
    let is_cast = if is_closed {
        next.starts_with(|c: char| c.is_alphanumeric() || c == '&')
    } else {
        next.starts_with('*')
    };
    if is_cast && matches!(inner, Form::Name(_)) {
        return Err(Mistake::new(start..cursor.consumed(), "casts are not part of the format")
            .with_help("remove the cast".to_owned()));
    }
    if is_closed { Ok(inner) } else { Err(cursor.unexpected("`)`")) }
}

/// Finds `//=` among the comments after a statement. `//~` is for tests, and is a comment here.
fn skip_to_result(cursor: &mut Cursor<'_>) -> Parsed<bool> {
    if cursor.is_at("//@") && is_directive(cursor.rest()) {
        let start = cursor.start();
        return Err(Mistake::new(start..start + 3, "a directive needs a line of its own"));
    }
    while cursor.enter_comment() {
        if cursor.eat_adjacent(b'=') && !cursor.is_at("=") {
            return Ok(true);
        }
    }
    Ok(false)
}

#[inline]
pub fn recorded_result<'a>(cursor: &mut Cursor<'a>) -> Parsed<RecordedResult<'a>> {
    let code =
        AclCode(cursor.integer("a return code", i64::from(i32::MIN)..=i64::from(u32::MAX))? as i32);
    let mut outputs = Vec::new();
    while !cursor.is_done() {
        let (name, _) = cursor.name("an output such as `status=1`")?;
        cursor.expect("=", "`=` and the output's value")?;
        outputs.push((name, cursor.integer("the output's value", i64::MIN..=i64::MAX)?));
    }
    Ok(RecordedResult { code, outputs })
}
