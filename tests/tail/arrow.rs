//! The `ArrowSchema` export, as a consumer of the C Data Interface sees it.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::thread;

use bytes::Bytes;
use orcmeta::Status;
use orcmeta::ffi::tail::{arrow::*, open::*, schema::*};
use orcmeta::orc::messages::Type;

use crate::common::{self, craft::Craft};

/// The struct of the specification.
#[repr(C)]
struct Node {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *mut *mut Node,
    dictionary: *mut Node,
    release: Option<unsafe extern "C" fn(*mut Node)>,
    private_data: *mut c_void,
}

impl Node {
    fn child(&mut self, index: usize) -> &mut Self {
        assert!((index as i64) < self.n_children);
        // SAFETY: the node is not released, and has that child.
        unsafe { &mut **self.children.add(index) }
    }

    fn text(&self) -> [&str; 2] {
        // SAFETY: the node is not released, and both are NUL-terminated.
        [self.name, self.format].map(|text| unsafe { CStr::from_ptr(text) }.to_str().unwrap())
    }

    /// Moves it out, as the specification allows.
    fn take(&mut self) -> Self {
        Self { release: self.release.take(), ..*self }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // SAFETY: this is the node's one owner.
        unsafe { self.release.unwrap()(self) };
        assert!(self.release.is_none());
    }
}

fn export(craft: &Craft, column: u32) -> Result<Node, Status> {
    let (file, mut out) = (craft.bytes(), MaybeUninit::<Node>::uninit());
    let (mut tail, mut schema, length) = (null_mut(), null_mut(), file.len() as u64);
    // SAFETY: every pointer is valid, and each handle is freed once.
    unsafe {
        orcmeta_tail_open_suffix(file[..].into(), length, null(), &mut tail, null_mut());
        assert_eq!(orcmeta_tail_schema(tail, &mut schema, null_mut()), Status::Ok);
        let status =
            orcmeta_schema_export_arrow(schema, column, out.as_mut_ptr().cast(), null_mut());
        orcmeta_schema_free(schema);
        orcmeta_tail_free(tail);
        if status == Status::Ok { Ok(out.assume_init()) } else { Err(status) }
    }
}

fn with_types(types: Vec<Type>) -> Craft {
    let mut craft = Craft::of(&common::data("zero_rows"));
    craft.footer.types = types;
    craft
}

fn of_kind(kind: u32, subtypes: impl IntoIterator<Item = u32>) -> Type {
    Type { kind: Some(kind), subtypes: subtypes.into_iter().collect(), ..Default::default() }
}

#[test]
fn a_thousand_levels_are_exported_and_released_on_a_small_stack() {
    // A map takes two levels in Arrow.
    let mut types: Vec<_> = (0..1000)
        .flat_map(|level| [of_kind(11, [2 * level + 1, 2 * level + 2]), of_kind(3, [])])
        .collect();
    types.push(of_kind(4, []));
    let craft = with_types(types);
    let walk = move || {
        let mut root = export(&craft, 0).unwrap();
        let leaf = (0..1000).fold(&mut root, |map, _| map.child(0).child(1));
        assert_eq!(leaf.text(), ["value", "l"]);
    };
    thread::Builder::new().stack_size(128 << 10).spawn(walk).unwrap().join().unwrap();
}

#[test]
fn a_child_that_is_moved_out_outlives_its_parent() {
    let mut root = export(&Craft::of(&common::data("codec_none")), 0).unwrap();
    let mut map = root.child(16).take();
    drop(root);
    let key = map.child(0).child(0).take();
    assert_eq!((map.text(), map.flags), (["pairs", "+m"], 2));
    drop(map);
    assert_eq!((key.text(), key.flags), (["key", "u"], 0));
}

#[test]
fn any_column_can_be_exported_alone() {
    let craft = Craft::of(&common::data("codec_none"));
    assert_eq!(export(&craft, 12).unwrap().text(), ["price", "d:10,2"]);
    assert_eq!(export(&craft, 1000).err(), Some(Status::OutOfRange));
}

#[test]
fn names_that_arrow_forbids_are_mended() {
    let field_names = vec![Bytes::from_static(b"a\0b"), Bytes::from_static(b"caf\xe9")];
    let types = vec![Type { field_names, ..of_kind(12, [1, 2]) }, of_kind(3, []), of_kind(3, [])];
    let mut root = export(&with_types(types), 0).unwrap();
    assert_eq!(root.child(0).text()[0], "a\u{fffd}b");
    assert_eq!(root.child(1).text()[0], "caf\u{fffd}");
}

#[test]
fn types_that_arrow_cannot_express_are_refused() {
    let union = [vec![of_kind(13, 1..=129)], vec![of_kind(3, []); 129]].concat();
    for types in
        [vec![of_kind(99, [])], vec![Type { precision: Some(39), ..of_kind(14, []) }], union]
    {
        assert_eq!(export(&with_types(types), 0).err(), Some(Status::Unsupported));
    }
}
