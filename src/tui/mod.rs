pub enum Start {
    Files(Vec<crate::pipeline::InputSpec>),
    Pipeline(std::path::PathBuf),
    Demo(crate::runner::Demo),
}
pub fn restore_terminal() {}
pub fn is_piped() -> bool {
    false
}
pub fn explore(_: Start, _: crate::engine::Engine, _: Option<&str>) -> crate::data::Result<()> {
    Ok(())
}
