//! The objects and arrays of a line of JSON, as far as they tell one record from the next.

use std::ops::Range;

use super::view::View;

/// A value is taken to belong with everything that lies further above it than this.
const MOST_STEPS: usize = 32;

struct Node {
    span: Range<u32>,
    parent: u32,
    is_object: bool,
}

pub(super) struct Nesting {
    /// The first stands for the line, which is like an array.
    nodes: Vec<Node>,
    /// The innermost node from each position on.
    changes: Vec<(u32, u32)>,
}

impl Nesting {
    /// Whatever is not JSON is passed over, such as syslog's header before it.
    pub(super) fn new(view: View<'_>, line: Range<usize>) -> Self {
        let end = line.end as u32;
        let mut nodes = vec![Node { span: line.start as u32..end, parent: 0, is_object: false }];
        let (mut changes, mut open, mut is_in_string, mut is_quoted) = (vec![(0, 0)], 0, false, false);
        for at in line {
            match view.text[at] {
                _ if std::mem::take(&mut is_quoted) => {}
                b'\\' => is_quoted = view.escape_depth(at) == 0,
                b'"' if open != 0 && !view.was_escaped(at) => is_in_string = !is_in_string,
                opener @ (b'{' | b'[') if !is_in_string => {
                    nodes.push(Node { span: at as u32..end, parent: open, is_object: opener == b'{' });
                    open = nodes.len() as u32 - 1;
                    changes.push((at as u32, open));
                }
                b'}' | b']' if !is_in_string && open != 0 => {
                    nodes[open as usize].span.end = at as u32;
                    open = nodes[open as usize].parent;
                    changes.push((at as u32, open));
                }
                _ => {}
            }
        }
        Self { nodes, changes }
    }

    /// The nodes around `position`, from the innermost.
    fn around(&self, position: usize) -> impl Iterator<Item = &Node> {
        let (_, innermost) =
            self.changes[self.changes.partition_point(|&(at, _)| at as usize <= position) - 1];
        let indices = std::iter::successors(Some(innermost), |&index| {
            (index != 0).then(|| self.nodes[index as usize].parent)
        });
        indices.take(MOST_STEPS).map(|index| &self.nodes[index as usize])
    }

    pub(super) fn is_in_json(&self, position: usize) -> bool {
        self.around(position).nth(1).is_some()
    }

    /// What belongs with `value`. One that `is_header`, as in `{"name":"Host","value":"…"}`, belongs with
    /// the headers beside it.
    pub(super) fn family_of(&self, value: usize, is_header: bool) -> Family {
        let (mut apart, mut inner) = (Vec::new(), None::<&Node>);
        for (steps, node) in self.around(value).enumerate() {
            if let Some(object) =
                inner.filter(|inner| inner.is_object && !node.is_object && !(is_header && steps == 1))
            {
                apart.push([object.span.clone(), node.span.clone()]);
            }
            inner = Some(node);
        }
        Family { apart }
    }
}

/// All of a line, but for the rest of each array in one of whose objects a value lies.
pub(super) struct Family {
    /// Each such object and its array, from the innermost.
    apart: Vec<[Range<u32>; 2]>,
}

impl Family {
    #[inline]
    pub(super) fn has(&self, position: usize) -> bool {
        let position = &(position as u32);
        let innermost = self.apart.partition_point(|[_, array]| !array.contains(position));
        self.apart.get(innermost).is_none_or(|[object, _]| object.contains(position))
    }
}
