//! How far a record has come. A revision counts changes and reads no clock: `memory/src/revision.rs` has the rules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "RecordRevision")]
pub struct Revision {
    pub text: TextRevision,
    /// It holds for this text only.
    #[serde(skip_serializing_if = "is_default")]
    pub approved: Switch,
    #[serde(skip_serializing_if = "is_default")]
    pub pinned: Switch,
    #[serde(skip_serializing_if = "is_default")]
    pub hidden: Switch,
    #[serde(skip_serializing_if = "is_default")]
    pub promoted: Switch,
    #[serde(skip_serializing_if = "is_default")]
    pub replaced_by: Successor,
    /// The uid of the record whose correction this is, if another correction was made at the same time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split_from: Option<String>,
}

/// Of two texts the greater stands, and the fields are compared in this order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TextRevision {
    /// How often a summary was forgotten. Its session may go on, and then has one again.
    #[serde(skip_serializing_if = "is_default")]
    pub times_forgotten: u32,
    /// How often forgotten words were taken out of a summary since then.
    #[serde(skip_serializing_if = "is_default")]
    pub erasures: u32,
    /// A random id for each correction that led to it, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub corrections: Vec<String>,
    /// How often it has changed in any way.
    #[serde(skip_serializing_if = "is_default")]
    pub count: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub source: TextSource,
    /// A dropped record has none, and a backup leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
}

crate::named_enum! {
    /// A copy from a file gives way to the record itself.
    #[derive(Default, JsonSchema)]
    TextSource, "source" { Import = "import", Backup = "backup", #[default] Original = "original" }
}

/// How often a mark has been set or cleared. It begins cleared, so an odd number means that it is set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Switch(pub u32);

impl Switch {
    pub fn is_on(self) -> bool {
        self.0 % 2 == 1
    }

    pub fn set(&mut self, is_on: bool) {
        if self.is_on() != is_on {
            self.0 = self.0.wrapping_add(1);
        }
    }
}

/// The record that replaces one, and how often that has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Successor {
    pub count: u32,
    pub uid: Option<String>,
}

impl Successor {
    pub fn set(&mut self, uid: Option<String>) {
        if self.uid != uid {
            self.count = self.count.saturating_add(1);
            self.uid = uid;
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
