//! A program that opens `libascendcl.so` and makes the calls of an `.acl` file. It reads no mark, and
//! prints each line's number with the code that it got.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ffi::CString;
use std::os::fd::IntoRawFd;
use std::os::unix::thread::JoinHandleExt;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;
use std::{io, mem, process, ptr, thread};

use aclguard_hal::table::{self, Function};

/// A call that has not returned by then is taken to wait for the next thread.
const OVERLAP: Duration = Duration::from_millis(100);

type Line = (usize, &'static str);

/// Each variable's address. It has room for any structure that a call fills in.
static VARIABLES: LazyLock<Mutex<HashMap<String, u64>>> = LazyLock::new(Mutex::default);
static THREAD_IDS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
/// What each callback does, in the order in which they run.
static CALLBACKS: Mutex<VecDeque<Vec<Line>>> = Mutex::new(VecDeque::new());

fn code_of(line: &str) -> &str {
    line.split("//").next().unwrap().trim().trim_end_matches(';')
}

pub fn is_call(line: &str) -> bool {
    code_of(line).contains('(')
}

fn leak<T>(values: Vec<T>) -> u64 {
    values.leak().as_ptr() as u64
}

fn variable(name: &str) -> *mut u64 {
    let new = || {
        let mut words = vec![0_u64; 1024];
        if name == "fd" {
            let (reader, writer) = io::pipe().unwrap();
            mem::forget(reader);
            words[0] = writer.into_raw_fd() as u64;
        }
        leak(words)
    };
    *VARIABLES.lock().unwrap().entry(name.to_owned()).or_insert_with(new) as *mut u64
}

fn call(name: &str, words: &[u64]) -> u64 {
    type Any = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u64;
    static FOUND: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());
    let word = |index| words.get(index).copied().unwrap_or(0);
    // SAFETY: every function that the files call takes at most ten integers or pointers.
    unsafe {
        let address = *FOUND.lock().unwrap().entry(name.to_owned()).or_insert_with(|| {
            let library = libc::dlopen(c"libascendcl.so".as_ptr(), libc::RTLD_NOW);
            libc::dlsym(library, CString::new(name).unwrap().as_ptr()) as usize
        });
        let function = mem::transmute::<usize, Option<Any>>(address);
        function.unwrap()(
            word(0),
            word(1),
            word(2),
            word(3),
            word(4),
            word(5),
            word(6),
            word(7),
            word(8),
            word(9),
        )
    }
}

/// A tensor with no element, and a repeatable product of it, so that a launch uses only its workspace.
static PRODUCT: LazyLock<[u64; 2]> = LazyLock::new(|| {
    extern "C" fn destroy() {
        call("aclDestroyAclOpExecutor", &PRODUCT[1..]);
        call("aclDestroyTensor", &PRODUCT[..1]);
    }
    let (shape, mut size, mut executor) = ([0_i64], 0_u64, 0_u64);
    let tensor = call("aclCreateTensor", &[shape.as_ptr() as u64, 1]);
    let words = [tensor, tensor, tensor, &raw mut size as u64, &raw mut executor as u64];
    assert_eq!(call("aclnnMulGetWorkspaceSize", &words), 0);
    assert_eq!(call("aclSetAclOpExecutorRepeatable", &[executor]), 0);
    // SAFETY: the function lives as long as the process.
    unsafe { libc::atexit(destroy) };
    [tensor, executor]
});

extern "C" fn callback(_: *mut u8) {
    let lines = CALLBACKS.lock().unwrap().pop_front();
    lines.into_iter().flatten().for_each(execute);
}

/// `c_type` is that of the parameter.
fn evaluate(text: &str, c_type: &str) -> u64 {
    let text = text.trim();
    if let Some(string) = text.strip_prefix('"') {
        return CString::new(string.trim_end_matches('"')).unwrap().into_raw() as u64;
    }
    if let Some(list) = text.strip_prefix('{') {
        let items = list.split(',').map(|item| evaluate(item.trim_matches([' ', '{', '}']), ""));
        return match c_type {
            "uint32_t *" | "int32_t *" => {
                leak(items.map(|item| item as u32).chain([0; 128]).collect())
            }
            "HcclSendRecvItem *" => {
                let fields: Vec<_> = items.collect();
                leak(
                    fields.chunks(5).map(|it| [it[0], it[1], it[2], it[3] | it[4] << 32]).collect(),
                )
            }
            "const aclmdlIODims *" => {
                // The name takes 16 words, and the count one.
                let dims: Vec<_> = items.collect();
                leak([&[0; 16][..], &[dims.len() as u64], &dims, &[0; 128]].concat())
            }
            _ => leak(items.collect()),
        };
    }
    if text.contains('|') {
        return text.split('|').fold(0, |all, part| all | evaluate(part, ""));
    }
    if text.contains('+') {
        return text.split('+').fold(0, |all, part| all.wrapping_add(evaluate(part, "")));
    }
    let hexadecimal = || u64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
    let number = text.parse::<i128>().ok().map(|number| number as u64).or_else(hexadecimal);
    let constant = || text.contains('_').then(|| table::constant(text))?.map(|value| value as u64);
    number.or_else(constant).unwrap_or_else(|| match text {
        "NULL" => 0,
        _ if text.starts_with("executor") => PRODUCT[1],
        "fn" | "callback" => callback as *const () as u64,
        _ if let Some(name) = text.strip_prefix('&') => variable(name) as u64,
        // SAFETY: variables are never freed.
        _ => unsafe { ptr::read(variable(text)) },
    })
}

/// The last argument lists the variables that receive the communicators.
fn init_all(words: &[u64]) -> u64 {
    let mut handles = vec![0_u64; words[0] as usize];
    let result = call("HcclCommInitAll", &[words[0], words[1], handles.as_mut_ptr() as u64]);
    for (index, handle) in handles.into_iter().enumerate() {
        // SAFETY: the list has a variable for each device, and variables are never freed.
        unsafe { (words[2] as *const *mut u64).add(index).read().write(handle) };
    }
    result
}

fn split_arguments(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    list.split(is_separator).filter(|argument| !argument.is_empty())
}

fn execute((number, line): Line) {
    let code = code_of(line);
    let (target, code) =
        code.split_once(" = ").map_or((None, code), |(target, rest)| (Some(target), rest));
    let value = match code.strip_suffix(')').and_then(|code| code.split_once('(')) {
        None => evaluate(code, ""),
        Some((name, list)) => {
            let signature = Function::named(name).map(Function::signature);
            let c_type = |index| {
                signature
                    .and_then(|it| it.parameters.get(index))
                    .map_or("", |it: &table::Parameter| it.c_type)
            };
            let mut words: Vec<_> = split_arguments(list)
                .enumerate()
                .map(|(index, it)| evaluate(it, c_type(index)))
                .collect();
            if name.ends_with("SubscribeReport") {
                words[0] = THREAD_IDS.lock().unwrap().get(&words[0]).copied().unwrap_or(words[0]);
            }
            let result = match name {
                "HcclCommInitAll" => init_all(&words),
                "malloc" => leak(vec![0_u8; words[0] as usize]),
                "free" => 0,
                _ => call(name, &words),
            };
            match signature
                .map_or(name.starts_with("aclnn"), |it| it.returns == table::Returns::Code)
            {
                true => println!("{number} {}", result as i32),
                false => println!("{number} no code"),
            }
            result
        }
    };
    // SAFETY: variables are never freed.
    target.into_iter().for_each(|target| unsafe { variable(target).write(value) });
}

struct Worker {
    lines: Sender<Line>,
    done: Receiver<()>,
    is_busy: bool,
}

impl Worker {
    fn new(number: u64) -> Self {
        let ((lines, inbox), (outbox, done)) = (channel(), channel());
        let thread = thread::spawn(move || {
            inbox.into_iter().map(execute).try_for_each(|()| outbox.send(()))
        });
        THREAD_IDS.lock().unwrap().insert(number, thread.as_pthread_t());
        Self { lines, done, is_busy: false }
    }

    fn finish(&mut self) {
        if mem::take(&mut self.is_busy) {
            self.done.recv().unwrap();
        }
    }
}

pub fn play(text: &'static str) -> ! {
    let (mut steps, mut thread, mut repeats, mut body) = (Vec::new(), 1, 1, None);
    for line in (1..).zip(text.lines()) {
        match line.1.split_whitespace().collect::<Vec<_>>()[..] {
            ["//@", "thread", number, ..] => thread = number.parse().unwrap(),
            ["//@", "repeat", count, ..] => repeats = count.parse().unwrap(),
            ["//@", "callback-enter", ..] => body = Some(Vec::new()),
            ["//@", "callback-exit", ..] => CALLBACKS.lock().unwrap().extend(body.take()),
            _ if code_of(line.1).is_empty() => {}
            _ if let Some(body) = &mut body => body.push(line),
            _ => steps.extend(vec![(thread, line); mem::replace(&mut repeats, 1)]),
        }
    }
    let mut workers: BTreeMap<u64, _> =
        (1..=4).map(|number| (number, Worker::new(number))).collect();
    for (thread, line) in steps {
        let worker = workers.get_mut(&thread).unwrap();
        worker.finish();
        worker.lines.send(line).unwrap();
        let may_wait = ["Synchronize", "ProcessReport", "DestroyStream(", "InitRootInfo(2"]
            .iter()
            .any(|it| line.1.contains(it));
        worker.is_busy =
            worker.done.recv_timeout(if may_wait { OVERLAP } else { Duration::MAX }).is_err();
    }
    workers.values_mut().for_each(Worker::finish);
    process::exit(0)
}
