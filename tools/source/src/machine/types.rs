//! As much of a C++ type as following the program needs.

use aclguard_hal::table::{Shape, TYPES};

use crate::prelude::*;

const MOST_ALIASES: usize = 8;
const POINTER_BYTES: u8 = 8;

/// A type with its aliases resolved.
#[derive(Clone, Copy)]
pub struct ResolvedType<'a> {
    pub named: &'a Type,
    pub pointers: u8,
    pub lengths: &'a [Option<Expression>],
    pub reference: Option<Reference>,
    pub is_const: bool,
}

/// What a variable's type does to the values that it gets.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub size: Option<u8>,
    pub is_const: bool,
    pub is_array: bool,
    conversion: Conversion,
}

#[derive(Clone, Copy, Default)]
enum Conversion {
    #[default]
    Unchanged,
    Truth,
    Signed(u8),
    Unsigned(u8),
    Fraction,
    /// A pointer, with the size of what it points to.
    Pointer(Option<u8>),
}

impl<'a> ResolvedType<'a> {
    pub fn of(named: &'a Type, program: &'a Program) -> Self {
        let Type { pointers, reference, is_const, .. } = *named;
        let mut typed = Self { named, pointers, lengths: &named.lengths, reference, is_const };
        for _ in 0..MOST_ALIASES {
            let named = typed.named;
            let inner = match (&*named.name, named.arguments.first()) {
                ("atomic" | "optional" | "reference_wrapper", Some(inner)) => inner,
                (name, _) if let Some(inner) = program.aliases.get(name) => inner,
                _ => break,
            };
            typed.named = inner;
            typed.pointers = typed.pointers.saturating_add(inner.pointers);
            typed.reference = typed.reference.or(inner.reference);
            if typed.lengths.is_empty() && typed.pointers == inner.pointers {
                typed.lengths = &inner.lengths;
            }
        }
        typed
    }

    pub fn name(self) -> &'a str {
        &self.named.name
    }

    pub fn is_pointer(self) -> bool {
        self.pointers > 0 && self.lengths.is_empty()
    }

    /// An array's element, or what a pointer points to.
    pub fn inner(self) -> Self {
        match self.lengths.split_first() {
            Some((_, lengths)) => Self { lengths, reference: None, ..self },
            None => Self { pointers: self.pointers.saturating_sub(1), reference: None, ..self },
        }
    }

    /// Whether it is a number, a pointer or a handle.
    pub fn is_scalar(self) -> bool {
        self.layout().size.is_some()
    }

    pub fn layout(self) -> Layout {
        use Conversion::*;
        let (size, conversion) = match self.name() {
            _ if !self.lengths.is_empty() => return Layout { is_array: true, ..Layout::default() },
            "void" if self.pointers == 1 => (POINTER_BYTES, Pointer(Some(1))),
            _ if self.pointers > 1 => (POINTER_BYTES, Pointer(Some(POINTER_BYTES))),
            _ if self.pointers == 1 => (POINTER_BYTES, Pointer(self.inner().layout().size)),
            "bool" | "atomic_bool" => (1, Truth),
            "char" | "int8_t" => (1, Signed(1)),
            "uint8_t" | "byte" => (1, Unsigned(1)),
            "int16_t" => (2, Signed(2)),
            "uint16_t" | "aclFloat16" => (2, Unsigned(2)),
            "int" | "int32_t" | "aclError" | "atomic_int" => (4, Signed(4)),
            "uint32_t" => (4, Unsigned(4)),
            // An address that became a number counts in bytes.
            "int64_t" | "uint64_t" | "size_t" | "ssize_t" | "intptr_t" | "uintptr_t"
            | "ptrdiff_t" => (8, Pointer(Some(1))),
            "enum" => (4, Unchanged),
            "half" => (2, Fraction),
            "float" => (4, Fraction),
            "double" => (8, Fraction),
            name => match TYPES.iter().find(|(known, _)| *known == name) {
                Some((_, Shape::Alias(_))) => (POINTER_BYTES, Unchanged),
                Some((_, Shape::Enum)) => (4, Unchanged),
                _ => return Layout { is_const: self.is_const, ..Layout::default() },
            },
        };
        let is_const = self.is_const && self.pointers == 0;
        Layout { size: Some(size), is_const, is_array: false, conversion }
    }
}

impl Layout {
    pub fn is_fraction(self) -> bool {
        matches!(self.conversion, Conversion::Fraction)
    }

    /// Whether C's arithmetic takes it for an `int` or an `unsigned`. `None` if for neither.
    pub fn is_signed_32(self) -> Option<bool> {
        match self.conversion {
            Conversion::Unsigned(4) => Some(false),
            Conversion::Truth | Conversion::Signed(_) | Conversion::Unsigned(_) => Some(true),
            _ => None,
        }
    }

    pub fn convert(self, value: Value) -> Value {
        let spare = |bytes: u8| 64 - 8 * u32::from(bytes);
        match (self.conversion, value) {
            (Conversion::Truth, Value::Int(value)) => (value != 0).into(),
            (Conversion::Truth, Value::Address(_) | Value::Pointer(_)) => true.into(),
            (Conversion::Signed(bytes), Value::Int(value)) => {
                Value::Int(value << spare(bytes) >> spare(bytes))
            }
            (Conversion::Unsigned(bytes), Value::Int(value)) => {
                Value::Int(((value as u64) << spare(bytes) >> spare(bytes)) as i64)
            }
            (Conversion::Pointer(stride), Value::Address(address)) => {
                Value::Address(Address { stride, ..address })
            }
            (_, value) => value,
        }
    }
}
