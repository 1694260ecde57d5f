//! The return codes of AscendCL, HCCL and `hi_mpi`, and the vendor's message ids.

use std::fmt;

use aclguard_hal::AclCode;
use aclguard_hal::table::CODES;

/// A row is a code, its meaning and what to do about it.
const ACL_TABLE: &str = include_str!("codes.tsv");
/// A row is a number, the end of its name, its meaning, and perhaps what to do about it.
const HCCL_TABLE: &str = include_str!("hccl.tsv");
/// As for HCCL. The number is the code's last byte, which means the same in every module.
const MEDIA_TABLE: &str = include_str!("hi_mpi.tsv");
/// A row is a message id, its meaning and what to do about it.
const MESSAGE_TABLE: &str = include_str!("messages.tsv");

/// The bits that all codes of `hi_mpi` share. The second byte is the module.
const MEDIA_BITS: u32 = 0xA000_8000;
const MEDIA_MODULES: [(u32, &str); 5] =
    [(2, "SYS_"), (5, "VDEC_"), (7, "VPC_"), (8, "VENC_"), (0x40, "PNGD_")];

/// A return code. Each library numbers its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// Of AscendCL or an `aclnn` operator.
    Acl(AclCode),
    Hccl(i32),
    /// Of a `hi_mpi` function.
    Media(u32),
}

impl Code {
    pub const fn acl(number: i32) -> Self {
        Self::Acl(AclCode(number))
    }

    /// The code that a number is, whoever returned it. Those of HCCL are too small to tell.
    pub fn numbered(number: i64) -> Option<Self> {
        let signed = i32::try_from(number).ok();
        let bits = signed.map(i32::cast_unsigned).or(u32::try_from(number).ok())?;
        if bits & 0xFF00_FF80 == MEDIA_BITS {
            return Some(Self::Media(bits));
        }
        let code = AclCode(signed?);
        (code.name().is_some() || code == AclCode::MARKER_FAILURE).then_some(Self::Acl(code))
    }

    pub fn of_hccl(number: i64) -> Option<Self> {
        let code = Self::Hccl(number.try_into().ok()?);
        code.row().map(|_| code)
    }

    /// The code with the longest C name that starts `text`, and the length of that name.
    pub fn named_at_start_of(text: &str) -> Option<(Self, usize)> {
        let in_table = |table: &'static str, rest: &str| {
            let rows = table.lines().filter_map(|row| {
                let (number, row) = row.split_once('\t')?;
                let name = row.split_once('\t')?.0;
                rest.starts_with(name).then(|| Some((number.parse::<u32>().ok()?, name.len())))?
            });
            let (number, length) = rows.max_by_key(|(_, length)| *length)?;
            Some((number, text.len() - rest.len() + length))
        };
        if let Some(rest) = text.strip_prefix("HCCL_E_") {
            let (number, length) = in_table(HCCL_TABLE, rest)?;
            return Some((Self::Hccl(number.cast_signed()), length));
        }
        if let Some(rest) = text.strip_prefix("HI_ERR_") {
            let (module, name) = MEDIA_MODULES.iter().find(|(_, name)| rest.starts_with(name))?;
            let (number, length) = in_table(MEDIA_TABLE, &rest[name.len()..])?;
            return Some((Self::Media(MEDIA_BITS | module << 16 | number), length));
        }
        let named = CODES.iter().filter(|(_, name)| text.starts_with(name));
        let (number, name) = named.max_by_key(|(_, name)| name.len())?;
        Some((Self::acl(*number), name.len()))
    }

    /// The value as a C `int`.
    pub fn number(self) -> i32 {
        match self {
            Self::Acl(AclCode(number)) | Self::Hccl(number) => number,
            Self::Media(bits) => bits.cast_signed(),
        }
    }

    /// What it means, then what to do about it. There is nothing for a code that we do not know.
    pub fn paragraphs(self) -> impl Iterator<Item = &'static str> {
        let names = usize::from(!matches!(self, Self::Acl(_)));
        self.row().into_iter().flat_map(|row| row.split('\t')).skip(names)
    }

    fn row(self) -> Option<&'static str> {
        match self {
            Self::Acl(code) => row(ACL_TABLE, &code.0.to_string()),
            Self::Hccl(number) => row(HCCL_TABLE, &number.to_string()),
            Self::Media(bits) => row(MEDIA_TABLE, &(bits & 0xFF).to_string()),
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.row().and_then(|row| row.split('\t').next());
        match (*self, name) {
            (Self::Acl(code), _) => code.fmt(f),
            (Self::Hccl(number), Some(name)) => write!(f, "{number} (HCCL_E_{name})"),
            (Self::Hccl(number), None) => number.fmt(f),
            (Self::Media(bits), Some(name)) => {
                let module = MEDIA_MODULES.iter().find(|(module, _)| *module == bits >> 16 & 0xFF);
                write!(f, "{bits:#X} (HI_ERR_{}{name})", module.map_or("", |(_, name)| name))
            }
            (Self::Media(bits), None) => write!(f, "{bits:#X}"),
        }
    }
}

/// What a message such as `EI0006` means, and what to do about it.
pub fn message_paragraphs(id: &str) -> Option<(&'static str, &'static str)> {
    row(MESSAGE_TABLE, id)?.split_once('\t')
}

fn row(table: &'static str, key: &str) -> Option<&'static str> {
    table.lines().find_map(|row| row.strip_prefix(key)?.strip_prefix('\t'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(table: &str) -> impl Iterator<Item = &str> {
        table.lines().skip(1).map(|row| row.split('\t').next().unwrap())
    }

    #[test]
    fn every_code_of_hccl_and_hi_mpi_has_a_meaning_and_a_name_that_leads_back() {
        let collective = keys(HCCL_TABLE).map(|key| Code::of_hccl(key.parse().unwrap()).unwrap());
        let media = keys(MEDIA_TABLE).map(|key| 0xA007_8000 + key.parse::<i64>().unwrap());
        for code in collective.chain(media.map(|number| Code::numbered(number).unwrap())) {
            let text = code.to_string();
            let name = text.split(['(', ')']).nth(1).unwrap();
            assert_eq!(Code::named_at_start_of(name), Some((code, name.len())));
            assert!(code.paragraphs().next().unwrap().ends_with('.'), "{code}");
        }
    }

    #[test]
    fn every_message_has_a_meaning_and_advice() {
        for id in keys(MESSAGE_TABLE) {
            let (meaning, advice) = message_paragraphs(id).unwrap();
            assert!(meaning.ends_with('.') && advice.ends_with('.'), "{id}");
        }
    }
}
