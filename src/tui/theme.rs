//! Themes: a style for each kind of text.

use crossterm::style::Colored;
use ratatui::style::{Modifier, Style};
use strum::{EnumCount, EnumString, VariantNames};

use crate::data::{Error, Result, words};

pub const BUILT_IN: [(&str, &str); 3] = [
    ("terminal", include_str!("../../assets/themes/terminal.toml")),
    ("dark", include_str!("../../assets/themes/dark.toml")),
    ("light", include_str!("../../assets/themes/light.toml")),
];

/// What a piece of text is. A theme file has a key for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Ink {
    Plain,
    Dim,
    Strong,
    Accent,
    Border,
    Good,
    Warn,
    Bad,
    /// The two sides of an overlap, and their middle.
    Left,
    Both,
    Right,
    /// The row that the cursor is on.
    Row,
    Cursor,
    Found,
}

#[derive(Clone)]
pub struct Theme {
    pub name: String,
    styles: [Style; Ink::COUNT],
}

impl Theme {
    /// A built-in theme by its name, or a theme file. Keys that it leaves out are the terminal theme's.
    pub fn load(name: Option<&str>) -> Result<Self> {
        let (default, name) = (BUILT_IN[0].1, name.filter(|name| !name.is_empty()).unwrap_or(BUILT_IN[0].0));
        let text = match BUILT_IN.iter().find(|(known, _)| *known == name) {
            Some((_, text)) => text.to_string(),
            None => std::fs::read_to_string(name).map_err(|error| {
                Error::usage(format!("theme {name}: {error}")).remedy("give terminal, dark, light or a theme file")
            })?,
        };
        let mut theme = Self { name: name.into(), styles: [Style::new(); Ink::COUNT] };
        theme.read(default).and_then(|()| theme.read(&text)).map_err(|cause| Error::usage(cause).at(name))?;
        if Colored::ansi_color_disabled() {
            // Without colours, only the terminal theme's emphasis tells things apart.
            theme.read(default).map_err(Error::usage)?;
            theme.styles = theme.styles.map(|style| Style::new().add_modifier(style.add_modifier));
        }
        Ok(theme)
    }

    fn read(&mut self, text: &str) -> Result<(), String> {
        for (key, value) in text.parse::<toml::Table>().map_err(|error| error.message().to_owned())? {
            let style = value.as_str().and_then(style_of);
            self.styles[words::choice::<Ink>(&key)? as usize] =
                style.ok_or_else(|| format!("{key} is not a style such as \"bold cyan on #202020\""))?;
        }
        Ok(())
    }

    /// The built-in theme after this one.
    pub fn next(&self) -> Result<Self> {
        let next = BUILT_IN.iter().position(|(name, _)| *name == self.name).map_or(0, |index| index + 1);
        Self::load(Some(BUILT_IN[next % BUILT_IN.len()].0))
    }

    pub fn style(&self, ink: Ink) -> Style {
        self.styles[ink as usize]
    }
}

fn style_of(text: &str) -> Option<Style> {
    let (mut style, mut words) = (Style::new(), text.split_whitespace());
    while let Some(word) = words.next() {
        style = match Modifier::from_name(&word.to_uppercase()) {
            Some(modifier) => style.add_modifier(modifier),
            None if word == "on" => style.bg(words.next()?.parse().ok()?),
            None => style.fg(word.parse().ok()?),
        };
    }
    Some(style)
}
