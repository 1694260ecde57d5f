//! The manual lists the operators that are computed.

#[test]
fn the_manual_lists_each_name() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/kernels.md");
    let page = std::fs::read_to_string(path).unwrap();
    let rows = page.lines().skip_while(|line| *line != "| Family | Operators |").skip(2);
    let mut listed = Vec::new();
    for cell in rows.map_while(|row| row.split('|').nth(2)) {
        for name in cell.split(',').map(str::trim) {
            listed.push(format!("aclnn{}", name.trim_end_matches('†')));
            listed.extend(name.strip_suffix('†').map(|name| format!("aclnnInplace{name}")));
        }
    }
    listed.sort();
    assert_eq!(listed, aclguard_operators::names());
    assert!(page.contains(&format!("for {} names", listed.len())));
}
