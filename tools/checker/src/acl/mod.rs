//! The reader of `.acl` files. It holds only the lines that it has read ahead.

mod calls;
mod directives;
pub(crate) mod models;
mod syntax;
mod tokens;
mod trace;
mod values;

use std::io::Read;
use std::ops::Range;

use aclguard_core::internal::{Arg, Call, Jpeg, KernelKind, Lent, Operand, Pointer, Validator};
use aclguard_hal::AclCode;

use self::calls::Arguments;
use self::directives::Directive;
use self::syntax::{Action, CallSyntax, Form, Line, Statement};
use self::tokens::{Cursor, Mistake, Parsed};
use self::trace::{Made, Trace};
use self::values::Names;
use crate::lines::{self, Lines};
use crate::player::{Half, Outlet, Player, Recorded};
use crate::vendor::{self, Invocation, Value, Vendor};
use crate::words::quoted;
use crate::{Diagnostic, Files, InputError, Options, Place, Report};

const DEFAULT_DEVICES: u32 = 2;
const MOST_INPUT_ERRORS: usize = 10;
const MOST_OPERANDS: usize = 1024;

/// Checks one program, and hands `emit` each finding as it is made.
pub fn check(
    input: impl Read,
    options: &Options,
    files: &dyn Files,
    emit: &mut dyn FnMut(Diagnostic),
) -> Report {
    check_on(Lent::growing(), input, options, files, emit)
}

/// As [`check`], for text that is decoded already.
pub fn check_text(
    text: &str,
    options: &Options,
    files: &dyn Files,
    emit: &mut dyn FnMut(Diagnostic),
) -> Report {
    check_lines(Lent::growing(), Ok(Lines::of_text(text)), options, files, emit)
}

/// As [`check`], on the given storage.
pub fn check_on<'a>(
    slots: Lent<'a>,
    input: impl Read,
    options: &'a Options,
    files: &'a dyn Files,
    emit: &'a mut dyn FnMut(Diagnostic),
) -> Report {
    check_lines(slots, Lines::new(input), options, files, emit)
}

fn check_lines<'a>(
    slots: Lent<'a>,
    lines: Result<Lines<'_>, InputError>,
    options: &'a Options,
    files: &'a dyn Files,
    emit: &'a mut dyn FnMut(Diagnostic),
) -> Report {
    let settings = vendor::settings(options, DEFAULT_DEVICES);
    let player = Player::new(Validator::new(settings, slots), options, Outlet::Streamed(emit));
    let mut reader = Reader {
        vendor: Vendor::new(player, settings, files),
        names: Names::default(),
        kernel: None,
        jpeg: None,
        refusal: None,
        operands: Vec::new(),
        trace: Trace::default(),
        options,
        has_begun: false,
        repeat: None,
        errors: Vec::new(),
    };
    if let Err(error) = lines.and_then(|lines| reader.read(lines)) {
        reader.errors.push(error);
    }
    if reader.errors.is_empty() {
        if !reader.trace.is_declared {
            reader.vendor.player.end_ranks();
        }
        reader.vendor.player.end();
    }
    Report { summary: reader.vendor.player.summary, input_errors: reader.errors }
}

struct Reader<'a> {
    vendor: Vendor<'a>,
    names: Names,
    options: &'a Options,
    /// A call has been made, so the machine can no longer change.
    has_begun: bool,
    /// A `//@ repeat` that waits for its call.
    repeat: Option<u32>,
    /// The same for a `//@ kernel`, a `//@ jpeg` and a `//@ refused`.
    kernel: Option<KernelKind>,
    jpeg: Option<Jpeg>,
    refusal: Option<(AclCode, &'static str)>,
    /// And for `//@ reads` and `//@ writes`.
    operands: Vec<Operand>,
    trace: Trace,
    /// After the first, lines are still parsed but no longer played.
    errors: Vec<InputError>,
}

fn input_error(line: usize, text: &str, Mistake { span, message, help }: Mistake) -> InputError {
    let place = Some(Place { file: None, line, text: text.to_owned(), span });
    InputError { place, message, help }
}

impl Reader<'_> {
    /// Fails where reading on makes no sense.
    fn read(&mut self, mut lines: Lines<'_>) -> Result<(), InputError> {
        let (mut number, mut comment_since) = (0, None);
        let arguments = &mut Arguments::default();
        while let Some(ahead) = lines.next_lines(number + 1)? {
            self.vendor.player.allowances.read_from(&None, number + 1, ahead);
            let mut terms = Vec::new();
            for text in lines::split(ahead) {
                number += 1;
                let mut cursor = Cursor::new(text, comment_since.is_some());
                let result = match syntax::line(&mut cursor, &mut terms) {
                    Ok(Line::Empty) => Ok(()),
                    Ok(Line::Directive(Directive::NewerVersion(version), span)) => {
                        return Err(input_error(
                            number,
                            text,
                            *directives::newer_version(span, version),
                        ));
                    }
                    Ok(Line::Directive(directive, span)) => {
                        self.directive(directive, number, text, span, arguments)
                    }
                    Ok(Line::Statement(ref statement)) => {
                        self.statement(statement, number, text, arguments)
                    }
                    Err(mistake) => Err(mistake),
                };
                comment_since = cursor
                    .in_comment
                    .then(|| comment_since.filter(|_| !text.contains("*/")).unwrap_or(number));
                if let Err(mistake) = result {
                    self.errors.push(input_error(number, text, *mistake));
                    if self.errors.len() == MOST_INPUT_ERRORS {
                        return Ok(());
                    }
                }
            }
            lines.drops_unended_line = self.trace.is_declared;
        }
        let message = "the comment that starts with `/*` on this line is never closed";
        comment_since
            .map_or(Ok(()), |line| Err(input_error(line, "", *Mistake::new(0..0, message))))
    }

    fn directive(
        &mut self,
        directive: Directive<'_>,
        line: usize,
        text: &str,
        span: Range<usize>,
        arguments: &mut Arguments,
    ) -> Parsed<()> {
        let mut settings = self.vendor.settings;
        match directive {
            Directive::Version | Directive::NewerVersion(_) => {}
            Directive::Model(name, model) => {
                self.note_present(&name);
                self.vendor.files.models.insert(name.clone(), model.into());
            }
            Directive::File { name, text } => {
                self.note_present(&name);
                self.vendor.files.texts.insert(name, text);
            }
            Directive::Operand { pointer, size, write } => {
                if self.operands.len() == MOST_OPERANDS {
                    let message = format!("a call has more than {MOST_OPERANDS} operands");
                    return Err(Mistake::new(span, message));
                }
                let pointer = self.names.evaluate(pointer, &mut arguments.values)?.arg().pointer();
                let size = Some(size);
                self.operands.extend(pointer.map(|pointer| Operand { pointer, size, write }));
            }
            Directive::Changed(pointer) => {
                let pointer = self.names.evaluate(pointer, &mut arguments.values)?.arg().pointer();
                let call = Call::SourceChanged(pointer.unwrap_or(Pointer::Unknown));
                return self.play_directive(&call, line, text, span);
            }
            Directive::CpuAccess { pointer, size, write } => {
                let pointer = self.names.evaluate(pointer, &mut arguments.values)?.arg().pointer();
                let pointer = pointer.unwrap_or(Pointer::Unknown);
                let call = Call::Visit(Operand { pointer, size: Some(size), write });
                return self.play_directive(&call, line, text, span);
            }
            Directive::Trace => {
                self.trace.is_declared = true;
                settings.chip = self.options.chip;
            }
            Directive::Site { file, line } => self.trace.set_site(file, line),
            Directive::Return(result) => return self.return_from_call(result, span, arguments),
            Directive::Stalled => return self.stall(span),
            Directive::Chip(chip) => settings.chip = self.options.chip.or(Some(chip)),
            Directive::RunMode(mode) => settings.run_mode = self.options.run_mode.unwrap_or(mode),
            Directive::Devices(count) => settings.devices = count,
            Directive::Thread(thread) => self.vendor.thread = thread,
            Directive::EndThread(thread) => self.vendor.player.end_thread(thread),
            Directive::Absent(name) => _ = self.vendor.files.absent.insert(name),
            Directive::Repeat(count) => self.repeat = Some(count),
            Directive::Kernel(kind) => self.kernel = Some(kind),
            Directive::Jpeg(header) => self.jpeg = Some(header),
            Directive::Refused(code, reason) => self.refusal = Some((code, reason)),
            Directive::EnterCallback(stream) => {
                let stream = self.names.evaluate(stream, &mut arguments.values)?.arg().handle();
                return self.play_directive(&Call::EnterCallback(stream), line, text, span);
            }
            Directive::ExitCallback => {
                return self.play_directive(&Call::ExitCallback, line, text, span);
            }
        }
        if settings != self.vendor.settings {
            if self.has_begun {
                let help = "move it to the top of the file".to_owned();
                let message =
                    "this directive describes the machine, so it must come before the first call";
                return Err(Mistake::new(span, message).with_help(help));
            }
            self.vendor.settings = settings;
            self.vendor.player.configure(settings);
        }
        Ok(())
    }

    fn play_directive(
        &mut self,
        call: &Call<'_>,
        line: usize,
        text: &str,
        span: Range<usize>,
    ) -> Parsed<()> {
        if self.errors.is_empty() {
            let made = match call {
                Call::SourceChanged(_) => Made::Call("aclrtMemcpyAsync"),
                Call::Visit(_) => Made::CpuAccess,
                _ => Made::Nothing,
            };
            self.enter_line(line, text, span.clone(), None, made);
            let played = self.vendor.player.play(self.vendor.thread, call, Recorded::default());
            played.map_err(|full| Mistake::new(span, full.to_string()))?;
        }
        Ok(())
    }

    /// A name that nothing has set is an unknown value, and may be a typing mistake.
    fn note_unknown_names(
        &mut self,
        call: &CallSyntax<'_>,
        invocation: &Invocation<'_>,
        line: usize,
    ) {
        let summary = &mut self.vendor.player.summary;
        for index in invocation.unknown_handles(true) {
            if let Some(Form::Name(name)) = call.arguments().nth(index).map(|it| it.form) {
                let place = Place { line, ..Place::default() };
                summary.note_unknown_handle(&place, || match self.names.suggest_for(name) {
                    Some(meant) => format!("{} (did you mean `{meant}`?)", quoted(name)),
                    None => quoted(name),
                });
            }
        }
    }

    fn statement(
        &mut self,
        statement: &Statement<'_>,
        line: usize,
        text: &str,
        arguments: &mut Arguments,
    ) -> Parsed<()> {
        let value = match &statement.action {
            Action::Assign(expression) => self.names.evaluate(expression, &mut arguments.values)?,
            Action::Call(syntax) => {
                let count = self.repeat.take().unwrap_or(1);
                let mut invocation = calls::prepare(syntax, &mut self.names, arguments)?;
                self.has_begun =
                    self.has_begun || !self.trace.is_declared || trace::needs_machine(syntax.name);
                let span = || syntax.name_span.clone();
                if syntax.is_open {
                    self.open_call(text, count, span())?;
                    invocation.half = Some(Half::Call);
                }
                invocation.operands = std::mem::take(&mut self.operands);
                let mut value = Value::UNKNOWN;
                if self.errors.is_empty() {
                    if !self.trace.is_declared && invocation.args().contains(&Arg::Unknown) {
                        self.note_unknown_names(syntax, &invocation, line);
                    }
                    let created = calls::created(syntax, invocation.creates(), statement.target);
                    self.enter_line(
                        line,
                        &text[..statement.end],
                        span(),
                        created,
                        Made::Call(syntax.name),
                    );
                    (invocation.kernel, invocation.jpeg) = (self.kernel.take(), self.jpeg.take());
                    invocation.refusal = self.refusal.take();
                    for _ in 0..count {
                        let returned = self.vendor.call(&invocation, &mut self.names);
                        value = returned.map_err(|full| Mistake::new(span(), full.to_string()))?;
                    }
                }
                value
            }
        };
        if let Some(name) = statement.target {
            self.names.assign(name, value);
        }
        Ok(())
    }
}
