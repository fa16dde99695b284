//! The one table of commands. It drives the keys, the hint bar, the help, the palette and the manual.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use itertools::Itertools;
use strum::{Display, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    HalfUp,
    HalfDown,
    First,
    Last,
}

impl Motion {
    /// How far it goes down a list that shows `height` rows.
    pub fn rows(self, height: u64) -> i64 {
        let page = height.max(2) as i64;
        match self {
            Self::Left | Self::Right => 0,
            Self::Up => -1,
            Self::Down => 1,
            Self::PageUp => -page,
            Self::PageDown => page,
            Self::HalfUp => -page / 2,
            Self::HalfDown => page / 2,
            Self::First => i64::MIN,
            Self::Last => i64::MAX,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, VariantArray)]
pub enum Tab {
    Rows,
    Keys,
    Unmatched,
    Changes,
    Tasks,
    Runs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Move(Motion),
    Open,
    Back,
    NextPane,
    PreviousPane,
    Palette,
    Help,
    NextTheme,
    OpenPipeline,
    Suspend,
    Quit,
    Mark,
    Find,
    Swap,
    Show(Tab),
    NextJob,
    PreviousJob,
    Zoom,
    Other,
    Loosen,
    Trace,
    TraceTyped,
    Notes,
    Edit,
    AddStep,
    RemoveStep,
    NextStrategy,
    Undo,
    Redo,
    StartOver,
    Save,
    CopyScript,
    RunAgain,
    Cancel,
    Pause,
    FindNext,
    FindPrevious,
    Filter,
    Sort,
    GoTo,
    Profile,
    Frequencies,
    Widen,
    Copy,
    Write,
}

/// Where a command works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
pub enum Scope {
    #[strum(to_string = "Picking files")]
    Picker,
    #[strum(to_string = "The form")]
    Form,
    #[strum(to_string = "Tables")]
    Table,
    #[strum(to_string = "The dashboard")]
    Dashboard,
    Everywhere,
}

pub struct Binding {
    pub scope: Scope,
    pub command: Command,
    /// Key names, with spaces between them.
    pub keys: &'static str,
    /// A word or two for the hint bar. Most commands have none.
    pub hint: &'static str,
    pub about: &'static str,
}

macro_rules! bindings {
    ($($scope:ident { $($keys:literal $hint:literal $about:literal => $command:expr,)* })*) => {{
        use Command::*;
        &[$($(Binding { scope: Scope::$scope, command: $command, keys: $keys, hint: $hint, about: $about },)*)*]
    }};
}

const BINDINGS: &[Binding] = bindings! {
    Picker {
        "space" "mark" "Mark a file or a folder as an input" => Mark,
        "enter" "choose" "Go on with the marked files and this one, or open a folder" => Open,
        "/" "search" "Search below this folder, or type a path or a glob" => Find,
    }
    Form {
        "enter" "run" "Run the step" => Open,
        "tab" "options" "Complete a name, or go to the next field" => NextPane,
        "s" "swap sides" "Swap the inputs" => Swap,
    }
    Table {
        "/" "find" "Find text" => Find,
        ">" "" "Find the next match" => FindNext,
        "<" "" "Find the previous match" => FindPrevious,
        "f" "filter" "Filter the rows by a condition" => Filter,
        "s" "sort" "Sort by this column: up, down, then not at all" => Sort,
        "#" "" "Go to a row by its number, or a column by its name" => GoTo,
        "i" "profile" "Profile this column, with a histogram" => Profile,
        "F" "" "Count each value of this column" => Frequencies,
        "_" "" "Show this column at its full width, or narrow it again" => Widen,
        "t" "trace" "Trace this row's key through the inputs and the jobs" => Trace,
        "y" "" "Copy this cell" => Copy,
        "w" "write" "Write this table to a file" => Write,
    }
    Dashboard {
        "enter" "open" "Open the row, job, counter or share under the cursor" => Open,
        "tab" "pane" "Go to the next pane" => NextPane,
        "shift-tab" "" "Go to the previous pane" => PreviousPane,
        "]" "" "Show the next job or input" => NextJob,
        "[" "" "Show the previous job or input" => PreviousJob,
        "1" "" "Show the rows" => Show(Tab::Rows),
        "2" "" "Show the keys, with their row counts" => Show(Tab::Keys),
        "3" "" "Show what did not match" => Show(Tab::Unmatched),
        "4" "" "Show what changed since the run before" => Show(Tab::Changes),
        "5" "" "Show the workers' timeline and the partitions" => Show(Tab::Tasks),
        "6" "" "Show earlier runs, and compare two" => Show(Tab::Runs),
        "space" "" "Among the runs, compare the others with this one" => Mark,
        "o" "" "Among the unmatched, go from keys to rows, and on to the other side" => Other,
        "z" "" "Give the table the whole screen, or take it back" => Zoom,
        "m" "" "Loosen the match to take in the near misses, and run again" => Loosen,
        "T" "" "Trace a key that you type" => TraceTyped,
        "!" "" "Read the warnings, the error and the plan in full" => Notes,
        "e" "edit" "Edit this step" => Edit,
        "n" "add step" "Add a step that reads this table" => AddStep,
        "d" "" "Remove this step" => RemoveStep,
        "S" "" "Run this join under the next strategy" => NextStrategy,
        "u" "" "Undo the last change to the pipeline" => Undo,
        "U" "" "Redo it" => Redo,
        "W ctrl-s" "" "Save the pipeline as TOML" => Save,
        "Y" "" "Copy the command line that gives the same result" => CopyScript,
        "N" "" "Start over with other files" => StartOver,
        "r" "" "Run again, reusing nothing" => RunAgain,
        "x" "" "Cancel what is running" => Cancel,
        "p" "" "Pause watching the inputs, or go on" => Pause,
    }
    Everywhere {
        "up k" "" "Up" => Move(Motion::Up),
        "down j" "" "Down" => Move(Motion::Down),
        "left h" "" "Left, or out of a folder" => Move(Motion::Left),
        "right l" "" "Right, or into a folder" => Move(Motion::Right),
        "pgup" "" "A page up" => Move(Motion::PageUp),
        "pgdn" "" "A page down" => Move(Motion::PageDown),
        "ctrl-u" "" "Half a page up" => Move(Motion::HalfUp),
        "ctrl-d" "" "Half a page down" => Move(Motion::HalfDown),
        "home g" "" "To the top" => Move(Motion::First),
        "end G" "" "To the bottom" => Move(Motion::Last),
        "esc" "" "Go back" => Back,
        "O" "" "Open a pipeline file" => OpenPipeline,
        "ctrl-t" "" "Switch to the next theme" => NextTheme,
        "ctrl-z" "" "Suspend" => Suspend,
        ":" "commands" "List every command" => Palette,
        "? f1" "help" "Show the keys" => Help,
        "q ctrl-c" "quit" "Quit" => Quit,
    }
};

impl Binding {
    pub fn first_key(&self) -> &'static str {
        self.keys.split(' ').next().unwrap_or_default()
    }
}

/// The bindings of these scopes, in the scopes' order.
pub fn bindings(scopes: &[Scope]) -> impl Iterator<Item = &'static Binding> {
    scopes.iter().flat_map(|scope| BINDINGS.iter().filter(move |binding| binding.scope == *scope))
}

pub fn command_for(key: KeyEvent, scopes: &[Scope]) -> Option<Command> {
    let name = key_name(key)?;
    bindings(scopes).find(|binding| binding.keys.split(' ').any(|key| key == name)).map(|binding| binding.command)
}

/// A key as the table spells it.
pub fn key_name(key: KeyEvent) -> Option<String> {
    let name = match key.code {
        _ if key.modifiers.contains(KeyModifiers::ALT) => return None,
        KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::CONTROL) => return Some(format!("ctrl-{c}")),
        KeyCode::Char(' ') => "space",
        KeyCode::Char(c) => return Some(c.into()),
        KeyCode::BackTab => "shift-tab",
        KeyCode::PageUp => "pgup",
        KeyCode::PageDown => "pgdn",
        KeyCode::Enter => "enter",
        other => return Some(other.to_string().to_lowercase()),
    };
    Some(name.into())
}

/// Every key, as Markdown tables.
pub fn manual() -> String {
    let table = |scope: &Scope| {
        let row = |binding: &Binding| format!("| `{}` | {} |\n", binding.keys.replace(' ', "` `"), binding.about);
        format!("### {scope}\n\n| key | what it does |\n|---|---|\n{}", bindings(&[*scope]).map(row).join(""))
    };
    Scope::VARIANTS.iter().map(table).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_has_two_meanings_on_one_screen() {
        for own in [&[Scope::Picker][..], &[Scope::Form], &[Scope::Table, Scope::Dashboard]] {
            let scopes = [own, &[Scope::Everywhere]].concat();
            let twice = bindings(&scopes).flat_map(|binding| binding.keys.split(' ')).duplicates().collect_vec();
            assert_eq!(twice, [""; 0]);
        }
    }
}
