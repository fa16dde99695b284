//! The file picker.

mod listing;
mod view;

use std::path::PathBuf;

use self::listing::{Found, Kind};
use super::{
    commands::Motion,
    cursor::Cursor,
    draft::{Pick, label},
    entry::Entry,
    preview::{Preview, Subject},
    query::{Lane, Latest, Workers},
};
use crate::{
    pipeline::{InputSpec, Pipeline, is_pipeline_file, is_url},
    plan::Table,
};

pub enum Choice {
    Inputs(Vec<Pick>),
    PipelineFile(PathBuf),
}

enum Row<'a> {
    Table(&'a str),
    Found(&'a Found),
}

#[derive(Default)]
pub struct Picker {
    /// The pipeline that the step is for. Its tables are listed first.
    pub pipeline: Pipeline,
    folder: PathBuf,
    search: Option<Entry>,
    listing: Latest<(PathBuf, String), Vec<Found>>,
    cursor: Cursor,
    /// The folder that was left or the file that was found, on which the cursor goes once it is listed.
    came_from: Option<PathBuf>,
    marks: Vec<Pick>,
    preview: Latest<Subject, Preview>,
}

impl Picker {
    pub fn new(pipeline: Pipeline, marks: Vec<Pick>) -> Self {
        let first_file = marks.iter().find_map(|pick| if let Pick::File(input) = pick { Some(input) } else { None });
        let near = first_file.or(pipeline.inputs.values().next()).map(|input| input.path.clone());
        let folder = near
            .as_ref()
            .and_then(|path| path.parent())
            .filter(|folder| !folder.starts_with("/dev") && !is_url(folder));
        let mut picker = Self { folder: folder.map(PathBuf::from).unwrap_or_default(), pipeline, ..Self::default() };
        let marked = picker.tables().position(|name| marks.contains(&Pick::Table(name.into())));
        picker.cursor.at = marked.unwrap_or(0) as u64;
        picker.came_from = first_file.map(|input| input.path.clone());
        Self { marks, ..picker }
    }

    fn search_text(&self) -> &str {
        self.search.as_ref().map_or("", |search| search.text().trim())
    }

    fn tables(&self) -> impl Iterator<Item = &str> {
        let steps = self.pipeline.steps.iter().rev().map(|step| step.name.as_str());
        steps
            .chain(self.pipeline.used_inputs().into_keys())
            .filter(|name| label(&self.pipeline, name).contains(self.search_text()))
    }

    fn length(&self) -> usize {
        self.tables().count() + self.listing.get().map_or(0, Vec::len)
    }

    fn row(&self, index: usize) -> Option<Row<'_>> {
        let found = || self.listing.get()?.get(index - self.tables().count()).map(Row::Found);
        self.tables().nth(index).map(Row::Table).or_else(found)
    }

    fn pick_of(&self, row: &Row<'_>) -> Option<Pick> {
        match row {
            Row::Table(name) => Some(Pick::Table(name.to_string())),
            Row::Found(Found { kind: Kind::Parent, .. }) => None,
            Row::Found(found) => {
                let marked =
                    self.marks.iter().find(|pick| matches!(pick, Pick::File(input) if input.path == found.path));
                marked
                    .cloned()
                    .or_else(|| Some(Pick::File(InputSpec { path: found.path.clone(), ..InputSpec::default() })))
            }
        }
    }

    fn current(&self) -> Option<Row<'_>> {
        self.row(self.cursor.index())
    }

    pub fn settle(&mut self, workers: &Workers, table: impl Fn(&str) -> Option<Table>) {
        self.preview.poll();
        if self.listing.poll() {
            let left = self.came_from.take().zip(self.listing.get());
            let place = left.and_then(|(path, found)| found.iter().position(|found| found.path == path));
            let at = place.map_or(self.cursor.at, |place| (place + self.tables().count()) as u64);
            self.cursor.go_to(at, self.length() as u64);
        }
        self.listing.want((self.folder.clone(), self.search_text().into()), |(folder, text)| {
            let (folder, text) = (folder.clone(), text.clone());
            workers.ask(Lane::Quick, move |inquiry| match &*text {
                "" => listing::list(&folder, &inquiry.engine.cancel),
                text => listing::search(&folder, text, &inquiry.engine.cancel),
            })
        });
        let subject = match self.current() {
            Some(Row::Table(name)) => table(name).map(Subject::Table),
            // A folder can be a whole disk, and a look at a pipe could wait for ever.
            Some(row @ Row::Found(found)) if !is_pipeline_file(&found.path) => {
                let is_safe = matches!(found.kind, Kind::File { .. }) || found.name.contains('*');
                match self.pick_of(&row) {
                    Some(Pick::File(input)) if is_safe || self.marks.contains(&Pick::File(input.clone())) => {
                        Some(Subject::Input(input, Vec::new()))
                    }
                    _ => None,
                }
            }
            _ => None,
        };
        match subject {
            Some(subject) => self.preview.want(subject, |subject| subject.ask(workers)),
            None => self.preview = Latest::default(),
        }
    }

    /// Whether the list on the screen is about to be replaced.
    pub fn is_listing(&self) -> bool {
        self.listing.is_pending()
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    pub fn start_search(&mut self) {
        self.search.get_or_insert_default();
    }

    /// Edits the search, and says whether `edit` did.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Entry) -> bool) -> bool {
        let was_edited = self.search.as_mut().is_some_and(edit);
        self.cursor.at *= u64::from(!was_edited);
        was_edited
    }

    fn enter(&mut self, folder: PathBuf) {
        self.came_from = Some(std::mem::replace(&mut self.folder, folder));
        (self.search, self.cursor.at) = (None, self.tables().count() as u64);
    }

    pub fn step(&mut self, motion: Motion) {
        match (motion, self.current()) {
            (Motion::Left, _) => self.enter(listing::parent(&self.folder)),
            (Motion::Right, Some(Row::Found(Found { kind: Kind::Folder | Kind::Parent, path, .. }))) => {
                self.enter(path.clone())
            }
            _ => self.cursor.step(motion, self.length() as u64),
        }
    }

    /// Moves to a row, and says whether the cursor was there already.
    pub fn point_at(&mut self, row: u64) -> bool {
        std::mem::replace(&mut self.cursor.at, row) == row
    }

    pub fn mark(&mut self) {
        let Some(pick) = self.current().and_then(|row| self.pick_of(&row)) else { return };
        match (self.search.take(), &pick) {
            (Some(_), Pick::File(input)) => self.came_from = Some(input.path.clone()),
            _ => self.step(Motion::Down),
        }
        if self.marks.extract_if(.., |marked| *marked == pick).count() == 0 {
            self.marks.push(pick);
        }
    }

    /// Goes into a folder, or ends the picking.
    pub fn open(&mut self) -> Option<Choice> {
        let row = self.current();
        let pick = row.as_ref().and_then(|row| self.pick_of(row));
        let is_marked = pick.as_ref().is_some_and(|pick| self.marks.contains(pick));
        match row {
            _ if self.marks.len() > 1 || is_marked => Some(Choice::Inputs(self.marks.clone())),
            Some(Row::Found(Found { kind: Kind::Folder | Kind::Parent, path, .. })) => {
                self.enter(path.clone());
                None
            }
            Some(Row::Found(found)) if is_pipeline_file(&found.path) => Some(Choice::PipelineFile(found.path.clone())),
            _ => Some(Choice::Inputs(self.marks.iter().cloned().chain([pick?]).collect())),
        }
    }

    /// Ends the search or drops a marked file, and says whether there was either.
    pub fn back(&mut self) -> bool {
        self.search.take().is_some() || self.marks.pop_if(|pick| matches!(pick, Pick::File(_))).is_some()
    }
}
