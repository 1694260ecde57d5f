//! `aclInit` judges its configuration file as the vendor's runtime does.

use aclguard_checker::{FileContents, Files, Options, check};

struct Only(Option<Vec<u8>>);

impl Files for Only {
    fn read(&self, _: &str, limit: u64) -> FileContents {
        self.0.as_ref().map_or(FileContents::NotRegular, |bytes| {
            FileContents::Bytes(bytes.iter().copied().take(limit as usize).collect())
        })
    }
}

fn codes(program: &str, config: Option<&str>) -> Vec<i32> {
    let mut codes = Vec::new();
    check(program.as_bytes(), &Options::default(), &Only(config.map(Into::into)), &mut |finding| {
        codes.push(finding.code.unwrap().0)
    });
    codes
}

#[test]
fn each_kind_of_file_gets_the_vendors_code() {
    let nested = |depth| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    let cases = [
        (String::new(), None),
        ("\u{FEFF}{}\r\n".to_owned(), None),
        (nested(10), None),
        (nested(11), Some(100006)),
        ("{} // comment".to_owned(), Some(100006)),
        (r#"{"err_msg_mode": "1"}"#.to_owned(), None),
        (r#"{"err_msg_mode": "2"}"#.to_owned(), Some(100000)),
        (r#"{"defaultDevice": {"default_device": "01"}}"#.to_owned(), Some(500001)),
        (format!("{{}}{}", " ".repeat(10 << 20)), Some(100003)),
    ];
    for (config, code) in cases {
        assert_eq!(
            codes("aclInit(\"acl.json\");", Some(&config)),
            Vec::from_iter(code),
            "{config:.60}"
        );
    }
    assert_eq!(codes("aclInit(\"folder\");", None), [100003]);
}

#[test]
fn an_empty_file_is_the_same_configuration_as_none() {
    let program = "aclInit(NULL);\naclFinalize();\naclInit(\"acl.json\");";
    assert_eq!(codes(program, Some("")), [0; 0]);
    assert_eq!(codes(program, Some("{}")), [100000]);
}
