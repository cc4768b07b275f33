use super::assert_defines;

#[test]
fn items_in_every_branch() {
    let text = "cfg_if::cfg_if! {
    if #[cfg(unix)] {
        #[inline]
        pub fn page() -> usize { 1 }
    } else if #[cfg(windows)] {
        cfg_net! { impl Socket { when!{fn open() {}} } }
    } else {
        compile_error!(\"no port\");
    }
}
cfg_select! {
    unix => { enum Mode { Fast } }
    _ => {}
}
";
    assert_defines(
        "a.rs",
        text,
        "3-4 Function page, 6-6 Block Socket, 6-6 Function Socket.open, 12-12 Type Mode, +Fast",
    );
}

#[test]
fn macros_with_a_syntax_of_their_own() {
    let text = "bitflags! {
    #[derive(Debug)]
    pub struct Access: u32 {
        const READ = 1;
    }
}
thread_local!(static DEPTH: Cell<&'static Name> = Cell { at: 0 });
proptest! {
    fn sorts(list in any()) { let local = 1; }
}
routes! { get \"/\" => home }
fn after() {}
";
    assert_defines(
        "a.rs",
        text,
        "2-5 Type Access, 4-4 Block Access.READ, 7-7 Block DEPTH, 9-9 Function sorts, \
         12-12 Function after",
    );
}
