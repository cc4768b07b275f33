//! Facts as they are stored: in postcard, with each number made small, and compressed with LZ4.

use super::*;

/// LZ4 cannot expand its input by more than this.
const MAX_EXPANSION: usize = 255;

impl Facts {
    pub fn encode(mut self) -> Vec<u8> {
        self.relate(true);
        let plain =
            postcard::to_allocvec(&self).expect("lists of numbers and strings can be written");
        lz4_flex::block::compress_prepend_size(&plain)
    }

    /// `None` if `stored` is damaged.
    pub fn decode(stored: &[u8]) -> Option<Self> {
        let (size, block) = lz4_flex::block::uncompressed_size(stored).ok()?;
        let plain = (size <= block.len() * MAX_EXPANSION)
            .then(|| lz4_flex::block::decompress(block, size).ok())??;
        let mut facts: Self = postcard::from_bytes(&plain).ok()?;
        facts.relate(false);
        facts.is_sound().then_some(facts)
    }

    /// Turns each number into its difference from a like one nearby, or back again.
    fn relate(&mut self, is_encoding: bool) {
        let follow = |number: &mut u32, previous: &mut u32| {
            let given = *number;
            *number ^= *previous;
            *previous = if is_encoding { given } else { *number };
        };
        let count_back = |id: &mut ExprId, from: ExprId| {
            if *id > PLAIN {
                *id = from.wrapping_add(1).wrapping_sub(*id);
            }
        };
        let [mut last_line, mut last_scope] = [0; 2];
        for (id, expr) in (0..).zip(&mut self.exprs) {
            expr.operands().for_each(|operand| count_back(operand, id));
            if let Expr::Name { line, .. }
            | Expr::Member { line, .. }
            | Expr::Key { line, .. }
            | Expr::Loose { line, .. } = expr
            {
                follow(line, &mut last_line);
            }
            if let Expr::Name { scope, .. } | Expr::This(scope) | Expr::Declared(scope) = expr {
                follow(scope, &mut last_scope);
            }
        }
        let mut last_from = 0;
        for decl in &mut self.decls {
            follow(&mut decl.line, &mut last_line);
            follow(&mut decl.scope, &mut last_scope);
            follow(&mut decl.from, &mut last_from);
            count_back(&mut decl.value, last_from);
        }
    }

    /// Whether each number points at something, and no scope or expression at a later one.
    fn is_sound(&self) -> bool {
        let is_name = |id: NameId| (id as usize) < self.names.len();
        let is_scope = |id: ScopeId| (id as usize) < self.scopes.len();
        let is_expr = |id: ExprId| (id as usize) < self.exprs.len();
        let sound_expr = |(id, mut expr): (ExprId, Expr)| {
            let points_back = expr.operands().all(|operand| *operand < id);
            points_back
                && match expr {
                    Expr::Name { name, scope, .. } | Expr::Key { name, scope, .. } => {
                        is_name(name) && is_scope(scope)
                    }
                    Expr::Member { name, .. }
                    | Expr::Loose { name, .. }
                    | Expr::Module(name)
                    | Expr::Outer(name) => is_name(name),
                    Expr::Declared(scope) | Expr::This(scope) | Expr::Super(scope) => {
                        is_scope(scope)
                    }
                    _ => true,
                }
        };
        is_scope(FILE)
            && is_expr(PLAIN)
            && (0..).zip(&self.scopes).skip(1).all(|(id, scope)| scope.parent < id)
            && (0..).zip(self.exprs.iter().copied()).all(sound_expr)
            && self
                .decls
                .iter()
                .all(|decl| is_name(decl.name) && is_scope(decl.scope) && is_expr(decl.value))
            && self.links.iter().all(|link| is_scope(link.scope) && is_expr(link.expr))
    }
}
