use super::*;
use crate::editor::tests::{keys, shown};
use crate::text::tests::{dark, texts};

struct Prompt {
    editor: Editor,
    completer: Completer,
    paths: Vec<&'static str>,
}

impl Prompt {
    fn with(paths: &[&'static str]) -> Self {
        let mut completer = Completer::default();
        let command = |(name, hint): (&str, &str)| Command {
            name: name.into(),
            hint: hint.into(),
            description: "Does it".into(),
        };
        completer.set_commands(
            [("add-dir", "<path>"), ("clear", ""), ("doctor", ""), ("cost", "")].map(command).into(),
        );
        Self { editor: Editor::default(), completer, paths: paths.to_vec() }
    }

    /// Answers each search as a server would, before the next key.
    fn press(&mut self, script: &str) -> Outcome {
        keys(script).into_iter().fold(Outcome::Ignored, |_, key| {
            let outcome = match self.completer.key(key, &mut self.editor) {
                Outcome::Ignored => self.editor.key(key),
                outcome => outcome,
            };
            self.editor.resolve_mentions(|path| self.paths.contains(&path));
            if let Some(CompletePath { query, .. }) = self.completer.update(&self.editor) {
                let paths = self
                    .paths
                    .iter()
                    .filter(|path| path.starts_with(&query))
                    .map(|path| path.to_string())
                    .collect();
                let is_file = self.paths.contains(&query.as_str()) && !query.ends_with('/');
                self.completer.take_paths(&query, Completions { paths, is_partial: false, is_file });
            }
            outcome
        })
    }

    fn menu(&self) -> Vec<String> {
        texts(&self.completer.view(40, 8, &dark()))
    }
}

#[test]
fn tab_adds_the_space_and_the_quotes() {
    let mut prompt = Prompt::with(&["calc.py", "my notes/", "my notes/a b.txt"]);
    prompt.press("@cal<Tab>and @my<Tab>");
    assert_eq!(shown(&prompt.editor), "@calc.py and @\"my notes/|");
    prompt.press("<Down><CR>@gone ");
    assert_eq!(shown(&prompt.editor), "@calc.py and @\"my notes/a b.txt\" @gone |");
    assert_eq!(prompt.editor.unresolved(), ["gone"]);
}

#[test]
fn enter_sends_a_path_that_is_typed_in_full() {
    assert_eq!(Prompt::with(&["a.rs", "a.rs.bak"]).press("see @a.rs<CR>"), Outcome::Submit);
}

#[test]
fn commands_complete_and_run() {
    let mut prompt = Prompt::with(&[]);
    prompt.press("/co");
    assert_eq!(prompt.menu(), ["> /cost    Does it", "  /doctor  Does it"]);
    assert_eq!(prompt.press("<CR>"), Outcome::Submit);
    assert_eq!(prompt.editor.take().text, "/cost ");
    assert_eq!(prompt.press("/ad<CR>"), Outcome::Handled);
    assert_eq!(shown(&prompt.editor), "/add-dir |");
}

#[test]
fn the_menu_stays_out_of_the_way() {
    let mut prompt = Prompt::with(&["x.test"]);
    for script in ["/c<Esc>l", "me@x", "/usr/c", "!echo @x", "/cost", "<Up>"] {
        prompt.press(script);
        assert_eq!(prompt.menu().is_empty(), script != "/cost", "{script}");
        prompt.editor.take();
        prompt.completer.update(&prompt.editor);
    }
}

#[test]
fn pickers_filter_by_every_word() {
    let items = ["fix the parser", "Parser tests", "docs (!)"];
    assert_eq!(filter("", &items), [0, 1, 2]);
    assert_eq!(filter("test pars", &items), [1]);
    assert_eq!(filter("!", &items), [2]);
    assert_eq!(filter(&"内".repeat(9999), &items), [0; 0]);
}
