//! How to read each table function's arguments and results, worked out once from its row.

use aclguard_core::internal::is_modelled;
use aclguard_hal::table::{Function, Header, Parameter, Role};

use crate::abi::MOST_WORDS;
use crate::watch::media::reads_header_or_counts;

/// The most parameters that a function of the table has.
pub const MOST_ARGUMENTS: usize = 17;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// The other bits of its word are arbitrary.
    Integer {
        unused_bits: u32,
        is_signed: bool,
    },
    Handle,
    Memory,
    /// An address in the program that the validator only compares with NULL.
    Local,
    /// It takes no word, or we cannot tell which.
    Hidden,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Returns {
    Code,
    /// A handle or an address, which is NULL on failure.
    Object,
    Other,
}

/// A pointer to where the function stores an integer or a handle.
#[derive(Clone, Copy)]
pub struct Output {
    pub index: usize,
    pub is_wide: bool,
    pub is_handle: bool,
}

pub struct Plan {
    pub passing: Vec<Passing>,
    pub words: usize,
    pub has_floats: bool,
    /// It cannot be called from Rust, being variadic or returning a float.
    pub must_jump: bool,
    pub returns: Returns,
    pub output: Option<Output>,
    pub is_modelled: bool,
    pub takes_stream: bool,
    /// The validator needs what some of its pointers point to.
    pub has_pointees: bool,
}

fn is_object(c_type: &str) -> bool {
    let c_type = c_type.trim_start_matches("const ");
    Function::ALL.iter().any(|function| function.signature().returns == c_type)
}

fn passing(parameter: &Parameter) -> Passing {
    match (parameter.role, parameter.name) {
        (Role::Int, _) => {
            let bits = [8, 16, 32].into_iter().find(|bits| parameter.convert(1 << bits) == 0);
            let unused_bits = 64 - bits.unwrap_or(64);
            Passing::Integer { unused_bits, is_signed: parameter.convert(-1) < 0 }
        }
        (Role::Context | Role::Stream | Role::Event | Role::Notify | Role::Handle, _)
        | (Role::Memory, "stamp") => Passing::Handle,
        (Role::Data, _) if is_object(parameter.c_type) => Passing::Handle,
        (Role::Memory, "userData" | "userdata" | "reserve" | "args" | "attrValue") => {
            Passing::Local
        }
        (Role::Memory, _) => Passing::Memory,
        (Role::Text | Role::Data | Role::Out | Role::Callback, _) => Passing::Local,
        (Role::Float | Role::Struct | Role::Variadic, _) => Passing::Hidden,
    }
}

fn output(function: Function, is_modelled: bool) -> Option<Output> {
    const HANDLES: [&str; 7] = [
        "void **",
        "aclrtContext *",
        "aclrtStream *",
        "aclrtEvent *",
        "aclrtNotify *",
        "aclmdlRI *",
        "aclrtTaskGrp *",
    ];
    let parameters = function.signature().parameters.iter().enumerate();
    let mut outputs = parameters.filter(|(_, it)| it.role == Role::Out && it.c_type != "char *");
    let handle = outputs.clone().find(|(_, it)| HANDLES.contains(&it.c_type));
    let (index, parameter) = match function {
        // Its output is another address of the memory that it is given.
        Function::aclrtHostRegister => None,
        // These are read, or written by a task.
        _ if function.signature().header == Header::Dvpp && function.name().ends_with("Async") => {
            None
        }
        _ => handle.or_else(|| outputs.next().filter(|_| is_modelled)),
    }?;
    let is_wide =
        handle.is_some() || matches!(parameter.c_type, "size_t *" | "uint64_t *" | "int64_t *");
    Some(Output { index, is_wide, is_handle: handle.is_some() })
}

impl Plan {
    pub fn of(function: Function) -> Self {
        let signature = function.signature();
        let has = |role| signature.parameters.iter().any(|parameter| parameter.role == role);
        let mut passing: Vec<_> = signature.parameters.iter().map(passing).collect();
        let mut words = passing.iter().filter(|&&passing| passing != Passing::Hidden).count();
        if has(Role::Struct) {
            passing.fill(Passing::Hidden);
            words = MOST_WORDS;
        }
        let returns = match signature.returns {
            "aclError" => Returns::Code,
            name if name.ends_with('*') && !name.contains("char") => Returns::Object,
            _ => Returns::Other,
        };
        let is_modelled = is_modelled(function);
        let is_inference = matches!(signature.header, Header::Mdl | Header::BaseMdl | Header::Prof);
        let reads_more =
            matches!(function, Function::aclInit | Function::aclmdlRICaptureThreadExchangeMode);
        Self {
            output: output(function, is_modelled)
                .filter(|_| returns == Returns::Code && !passing.contains(&Passing::Hidden)),
            passing,
            words,
            has_floats: has(Role::Float) || has(Role::Struct),
            must_jump: has(Role::Variadic) || matches!(signature.returns, "float" | "double"),
            returns,
            is_modelled,
            takes_stream: has(Role::Stream),
            has_pointees: is_modelled
                && (is_inference || reads_more || reads_header_or_counts(function)),
        }
    }
}
