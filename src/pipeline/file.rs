//! Pipeline files: TOML whose keys are the long options' names.

use std::{fmt::Write, path::Path};

use toml::{
    Spanned, Value,
    de::{DeTable, DeValue},
};

use super::{InputSpec, Pipeline, RESULT, Step, is_url};
use crate::{
    data::{Error, Result, words},
    format::{Listing, ReadOptions},
};

/// The version of the file format. A later one must still open files of every earlier one.
const VERSION: u32 = 1;
const LARGEST_FILE: u64 = 16 << 20;

/// Whether a file's name says that it is a pipeline, and not data.
pub fn is_pipeline_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

impl Pipeline {
    /// Reads a pipeline file.
    pub fn load(path: &Path) -> Result<Self> {
        let mut text = String::new();
        let read = std::fs::File::open(path).and_then(|file| {
            let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
            std::io::Read::read_to_string(&mut std::io::Read::take(decoded, LARGEST_FILE), &mut text)
        });
        read.map_err(|error| {
            Error::usage(error.to_string()).at(path.display()).remedy("name a pipeline file, which is TOML in UTF-8")
        })?;
        Self::from_toml(&text, path)
    }

    /// Reads a pipeline from the text of the file at `path`, to which its paths are relative.
    pub fn from_toml(text: &str, path: &Path) -> Result<Self> {
        let reader = Reader { text, path };
        let root =
            DeTable::parse(text).map_err(|error| reader.fault(error.span().unwrap_or_default(), error.message()))?;
        let mut pipeline = Self { file: Some(path.into()), ..Self::default() };
        if let Some(version) = root
            .get_ref()
            .get("version")
            .filter(|version| reader.texts(version).ok() != Some(vec![VERSION.to_string()]))
        {
            return Err(reader
                .fault(version.span(), format!("this tenon reads version {VERSION} only"))
                .remedy("upgrade tenon"));
        }
        for (key, value) in in_file_order(root.get_ref()) {
            match (&**key.get_ref(), value.get_ref()) {
                ("version", _) => {}
                ("inputs", DeValue::Table(inputs)) => {
                    for (name, input) in in_file_order(inputs) {
                        pipeline.inputs.insert(name.get_ref().to_string(), reader.input(input)?);
                    }
                }
                ("steps", DeValue::Array(steps)) => {
                    pipeline.steps = steps.iter().map(|step| reader.step(step)).collect::<Result<_>>()?
                }
                ("inputs" | "steps", _) => {
                    return Err(reader.fault(key.span(), "write inputs as [inputs.NAME] and steps as [[steps]]"));
                }
                _ => return Err(reader.unknown(key, &["version", "inputs", "steps"])),
            }
        }
        pipeline.validate().map_err(|error| error.at(path.display()))?;
        Ok(pipeline)
    }

    /// The text of a pipeline file that is to be saved at `path`.
    pub fn to_toml(&self, path: &Path) -> Result<String> {
        let folder = Listing::resolved(path).parent().map(Path::to_owned).unwrap_or_default();
        let value = |values: Vec<String>| {
            if let [only] = &values[..] { Value::from(only.as_str()) } else { Value::from(values) }
        };
        // Numbers and booleans go without quotes.
        let typed = |name: &str, values: Vec<String>| {
            if ["skip", "sort", "min-match"].contains(&name) { values.concat() } else { value(values).to_string() }
        };
        let mut text = format!("version = {VERSION}\n");
        for (name, input) in self.used_inputs() {
            let parent = Listing::resolved(
                input.path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new(".")),
            );
            let absolute =
                input.path.file_name().map_or_else(|| Listing::resolved(&input.path), |name| parent.join(name));
            // Files that share only the root folder don't move together.
            let is_near = absolute.components().zip(folder.components()).take_while(|(a, b)| a == b).count() > 1;
            let relative = pathdiff::diff_paths(&absolute, &folder).filter(|_| is_near).unwrap_or(absolute);
            let relative = if input.path == Path::new("-") || is_url(&input.path) { &input.path } else { &relative };
            let spelt = relative
                .to_str()
                .ok_or_else(|| Error::fault("its name is not UTF-8").at(input.path.display()).remedy("rename it"))?;
            let key = if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                name.into()
            } else {
                format!("{name:?}")
            };
            _ = writeln!(text, "\n[inputs.{key}]\npath = {}", Value::from(if spelt.is_empty() { "." } else { spelt }));
            input
                .options
                .given()
                .for_each(|(name, option)| _ = writeln!(text, "{name} = {}", typed(name, vec![option])));
        }
        for step in &self.steps {
            let from = value(step.from.iter().map(|input| input.name.clone()).collect());
            _ = writeln!(
                text,
                "\n[[steps]]\nname = {}\nop = \"{}\"\nfrom = {from}",
                Value::from(step.name.as_str()),
                step.op
            );
            let options =
                Step::OPTIONS.into_iter().map(|name| (name, step.get(name))).filter(|(_, values)| !values.is_empty());
            options.for_each(|(name, values)| _ = writeln!(text, "{name} = {}", typed(name, values)));
        }
        Ok(text)
    }
}

type Key<'a> = Spanned<std::borrow::Cow<'a, str>>;
type Item<'a> = Spanned<DeValue<'a>>;

fn in_file_order<'t, 'a>(table: &'t DeTable<'a>) -> Vec<(&'t Key<'a>, &'t Item<'a>)> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    entries
}

struct Reader<'a> {
    text: &'a str,
    path: &'a Path,
}

impl Reader<'_> {
    fn place(&self, span: std::ops::Range<usize>) -> String {
        format!(
            "{}, line {}",
            self.path.display(),
            1 + self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count()
        )
    }

    fn fault(&self, span: std::ops::Range<usize>, cause: impl Into<String>) -> Error {
        Error::usage(cause).at(self.place(span))
    }

    fn unknown(&self, key: &Key<'_>, known: &[&str]) -> Error {
        self.fault(key.span(), format!("unknown key {}", words::quoted(&**key.get_ref())))
            .remedy(words::nearest(key.get_ref(), known.iter().copied()))
    }

    /// A value, or each of an array's, as it would be typed after a flag.
    fn texts(&self, item: &Item<'_>) -> Result<Vec<String>> {
        let text = |item: &Item<'_>| match item.get_ref() {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) => Ok(self.text[item.span()].to_owned()),
            _ => Err(self.fault(item.span(), "this must be a string").remedy("a key of several columns is \"a,b\"")),
        };
        if let DeValue::Array(items) = item.get_ref() {
            items.iter().map(text).collect()
        } else {
            Ok(vec![text(item)?])
        }
    }

    fn text(&self, item: &Item<'_>) -> Result<String> {
        <[String; 1]>::try_from(self.texts(item)?)
            .map(|[text]| text)
            .map_err(|_| self.fault(item.span(), "this takes one value"))
    }

    /// A table's options, after checking that it has no unknown keys.
    fn options<'t, 'i>(
        &self,
        item: &'t Item<'i>,
        own: &[&str],
        options: &[&str],
    ) -> Result<Vec<(&'t Key<'i>, &'t Item<'i>)>> {
        let table = item.get_ref().as_table().ok_or_else(|| self.fault(item.span(), "this must be a table"))?;
        let mut entries = in_file_order(table);
        entries.retain(|(key, _)| !own.contains(&&**key.get_ref()));
        match entries.iter().find(|(key, _)| !options.contains(&&*key.get_ref().replace('_', "-"))) {
            Some((key, _)) => Err(self.unknown(key, &[own, options].concat())),
            None => Ok(entries),
        }
    }

    fn required<'t, 'i>(&self, table: &'t Item<'i>, key: &str) -> Result<&'t Item<'i>> {
        table.get_ref().get(key).ok_or_else(|| {
            self.fault(table.span(), format!("this table has no {key}")).remedy(format!("add {key} = \"...\""))
        })
    }

    fn input(&self, item: &Item<'_>) -> Result<InputSpec> {
        let mut options = ReadOptions::default();
        for (key, value) in self.options(item, &["path"], &ReadOptions::NAMES)? {
            options
                .set(&key.get_ref().replace('_', "-"), &self.text(value)?)
                .map_err(|error| error.at(self.place(key.span())))?;
        }
        let path = self.text(self.required(item, "path")?)?;
        Ok(InputSpec {
            path: if path == "-" || is_url(path.as_ref()) {
                path.into()
            } else {
                self.path.with_file_name("").join(path)
            },
            options,
        })
    }

    fn step(&self, item: &Item<'_>) -> Result<Step> {
        let options = self.options(item, &["name", "op", "from"], &Step::OPTIONS)?;
        let name = item.get_ref().get("name").map_or(Ok(RESULT.into()), |name| self.text(name))?;
        let op = self.required(item, "op")?;
        let op = words::choice(&self.text(op)?).map_err(|cause| self.fault(op.span(), format!("op: {cause}")))?;
        let mut step = Step::new(&name, op, self.texts(self.required(item, "from")?)?);
        for (key, value) in options {
            step.set(&key.get_ref().replace('_', "-"), &self.texts(value)?)
                .map_err(|error| error.at(self.place(key.span())))?;
        }
        Ok(step)
    }
}
