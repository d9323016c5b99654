use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// A folder with a copy of some examples, to run commands in.
pub(crate) struct Folder {
    folder: TempDir,
    command: Option<&'static str>,
}

pub(crate) struct Ran {
    pub(crate) output: String,
    pub(crate) errors: String,
}

impl Ran {
    pub(crate) fn lines(&self) -> Vec<Value> {
        self.output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub(crate) fn column(&self, field: &str) -> Value {
        self.lines().iter().map(|line| line[field].clone()).collect()
    }
}

impl Folder {
    /// For `tamis-chain COMMAND`, with that command's examples.
    pub(crate) fn new(command: Option<&'static str>) -> Self {
        let folder = TempDir::new().unwrap();
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/chain");
        for example in examples.join(command.unwrap_or_default()).read_dir().unwrap().map(Result::unwrap) {
            if example.path().is_file() {
                std::fs::copy(example.path(), folder.path().join(example.file_name())).unwrap();
            }
        }
        Self { folder, command }
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    /// Runs `arguments`, split at spaces and ending in `< FILE` if they have an input.
    #[track_caller]
    pub(crate) fn run(&self, arguments: &str, status: i32) -> Ran {
        let (words, input) =
            arguments.split_once(" < ").map_or((arguments, Stdio::null()), |(words, name)| {
                (words, File::open(self.folder.path().join(name)).unwrap().into())
            });
        let mut command = Command::new(env!("CARGO_BIN_EXE_tamis-chain"));
        command.current_dir(&self.folder).args(self.command).args(words.split(' ')).stdin(input);
        let ended = command.output().unwrap();
        let [output, errors] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(ended.status.code(), Some(status), "{arguments}: {output}{errors}");
        Ran { output, errors }
    }

    #[track_caller]
    pub(crate) fn refuses(&self, arguments: &str, cause: &str) {
        let errors = self.run(arguments, 2).errors;
        assert!(errors.contains(cause), "{errors}");
    }
}
