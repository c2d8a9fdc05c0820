//! Statements. A path carries the condition under which it runs; paths that part at a branch or leave through a jump
//! are joined again by selecting between their variables.

use rhai::{ASTFlags, Expr, ImmutableString, Stmt};

use super::{CLOSURE, Lowering, Outcome, Stop, Value};
use crate::script::{Binary, Reg, Unary};

/// One way through a function.
#[derive(Clone)]
struct Path {
    /// True where the script takes this way.
    live: Reg,
    variables: Vec<(ImmutableString, Value)>,
}

/// The function being lowered.
pub struct Frame {
    path: Path,
    /// The variables below this one may not change: Rhai does not always evaluate operands from the left.
    pub frozen: usize,
    returns: Vec<(Reg, Value)>,
    /// The paths that have left the innermost loop, and its current round.
    breaks: Vec<Path>,
    continues: Vec<Path>,
}

impl Frame {
    pub fn new(live: Reg, variables: Vec<(ImmutableString, Value)>) -> Self {
        Self { path: Path { live, variables }, frozen: 0, returns: vec![], breaks: vec![], continues: vec![] }
    }

    pub fn live(&self) -> Reg {
        self.path.live
    }

    pub fn variables(&mut self) -> &mut Vec<(ImmutableString, Value)> {
        &mut self.path.variables
    }

    fn jumps(&self) -> usize {
        self.returns.len() + self.breaks.len() + self.continues.len()
    }
}

/// `None` for a path that has left.
fn arrived<T>(outcome: Outcome<T>) -> Outcome<Option<T>> {
    match outcome {
        Err(Stop::Left) => Ok(None),
        other => other.map(Some),
    }
}

impl Lowering<'_> {
    pub(super) fn function_body(&mut self, statements: &[Stmt]) -> Outcome {
        let mut result = arrived(self.block(statements))?;
        while let Some((live, value)) = self.frame.returns.pop() {
            result = Some(match result {
                Some(later) => self.select(live, &value, &later)?,
                None => value,
            });
        }
        result.ok_or(Stop::Left)
    }

    pub(super) fn block(&mut self, statements: &[Stmt]) -> Outcome {
        let outer = self.frame.path.variables.len();
        let value = statements.iter().try_fold(Value::Nothing, |_, statement| self.statement(statement));
        self.frame.path.variables.truncate(outer);
        value
    }

    fn statement(&mut self, statement: &Stmt) -> Outcome {
        self.position = statement.position().or_else(self.position);
        self.spend(1)?;
        match statement {
            Stmt::Noop(_) => {}
            Stmt::Expr(expression) => return self.expression(expression),
            Stmt::FnCall(call, position) => return self.function_call(call, *position),
            Stmt::Block(block) => return self.block(block.statements()),
            Stmt::If(flow, _) => {
                let test = self.condition(&flow.expr)?;
                let (yes, no) = (flow.body.statements(), flow.branch.statements());
                return self.branch(test, |this| this.block(yes), |this| this.block(no));
            }
            Stmt::Var(declaration, ..) => {
                let value = self.expression(&declaration.1)?;
                self.frame.path.variables.push((declaration.0.name.clone(), value));
            }
            Stmt::Assignment(assignment) => self.assign(&assignment.0, &assignment.1.lhs, &assignment.1.rhs)?,
            Stmt::For(parts, _) => {
                let (name, counter, flow) = &**parts;
                let mut items = (0..).zip(self.items(&flow.expr)?);
                self.repeat(flow.body.statements(), |this| {
                    let Some((index, item)) = items.next() else { return Ok(false) };
                    let counted = counter.iter().map(|counter| (counter.name.clone(), Value::Integer(index)));
                    this.frame.path.variables.extend(counted.chain([(name.name.clone(), item)]));
                    Ok(true)
                })?;
            }
            Stmt::While(flow, _) => self.repeat(flow.body.statements(), |this| this.known(&flow.expr))?,
            Stmt::Do(flow, flags, _) => {
                let (mut first, until) = (true, flags.contains(ASTFlags::NEGATED));
                self.repeat(flow.body.statements(), |this| {
                    Ok(std::mem::take(&mut first) || this.known(&flow.expr)? != until)
                })?;
            }
            Stmt::BreakLoop(None, flags, _) => {
                let frame = &mut self.frame;
                let paths = if flags.contains(ASTFlags::BREAK) { &mut frame.breaks } else { &mut frame.continues };
                paths.push(frame.path.clone());
                self.spend(self.frame.path.variables.len())?;
                return Err(Stop::Left);
            }
            Stmt::Return(_, flags, _) if flags.contains(ASTFlags::BREAK) => {
                self.thrown = match self.tape.as_constant(self.thrown) {
                    Some(0.0) => self.frame.path.live,
                    _ => self.tape.binary(Binary::Or, self.thrown, self.frame.path.live),
                };
                return Err(Stop::Left);
            }
            Stmt::Return(result, _, position) => {
                let result = result.as_ref().map_or(Ok(Value::Nothing), |result| self.expression(result))?;
                if self.depth == 1 {
                    self.position = *position;
                    self.check_result(&result)?;
                }
                self.frame.returns.push((self.frame.path.live, result));
                return Err(Stop::Left);
            }
            Stmt::Switch(..) => return self.give_up("`switch`; `if` and `else if` are fast"),
            Stmt::TryCatch(..) => return self.give_up("`try`"),
            Stmt::BreakLoop(..) => return self.give_up("`break` with a value"),
            _ => return self.give_up(CLOSURE),
        }
        Ok(Value::Nothing)
    }

    pub(super) fn condition(&mut self, expression: &Expr) -> Outcome<Reg> {
        let value = self.operand(expression)?;
        self.truth(&value)
    }

    /// The condition of a loop, which has to be known to unroll it.
    fn known(&mut self, expression: &Expr) -> Outcome<bool> {
        let test = self.condition(expression)?;
        match self.tape.as_constant(test) {
            Some(test) => Ok(test != 0.0),
            None => self.give_up("a loop whose length depends on the state; a fixed `for` with `break` is fast"),
        }
    }

    pub(super) fn branch(
        &mut self,
        test: Reg,
        yes: impl FnOnce(&mut Self) -> Outcome,
        no: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        if let Some(test) = self.tape.as_constant(test) {
            return if test != 0.0 { yes(self) } else { no(self) };
        }
        let (before, jumps) = (self.frame.path.clone(), self.frame.jumps());
        let (live, opposite) = (before.live, self.tape.unary(Unary::Not, test));
        self.spend(before.variables.len())?;
        self.frame.path.live = self.both(live, test);
        let yes = arrived(yes(self))?;
        let yes_path = std::mem::replace(&mut self.frame.path, before);
        self.frame.path.live = self.both(live, opposite);
        let value = match (yes, arrived(no(self))?) {
            (Some(yes), Some(no)) => {
                self.absorb(test, &yes_path)?;
                self.select(test, &yes, &no)?
            }
            (Some(yes), None) => {
                self.frame.path = yes_path;
                yes
            }
            (None, no) => no.ok_or(Stop::Left)?,
        };
        self.resume(live, jumps);
        Ok(value)
    }

    /// Unrolls a loop. `begin_round` binds the loop's variables, and says whether there is another round.
    fn repeat(&mut self, body: &[Stmt], mut begin_round: impl FnMut(&mut Self) -> Outcome<bool>) -> Outcome<()> {
        let (live, jumps, outer) = (self.frame.path.live, self.frame.jumps(), self.frame.path.variables.len());
        let enclosing = (std::mem::take(&mut self.frame.breaks), std::mem::take(&mut self.frame.continues));
        let mut alive = true;
        while alive {
            self.spend(1)?;
            let (live, jumps) = (self.frame.path.live, self.frame.jumps());
            let Some(again) = arrived(begin_round(self))? else { return self.give_up("a jump in a loop's condition") };
            if self.frame.jumps() != jumps {
                return self.give_up("a jump in a loop's condition");
            } else if !again {
                break;
            }
            alive = arrived(self.block(body))?.is_some();
            let continues = std::mem::take(&mut self.frame.continues);
            alive = self.gather(alive, continues, outer)?;
            self.resume(live, jumps);
        }
        let breaks = std::mem::take(&mut self.frame.breaks);
        (self.frame.breaks, self.frame.continues) = enclosing;
        if !self.gather(alive, breaks, outer)? {
            return Err(Stop::Left);
        }
        self.resume(live, jumps);
        Ok(())
    }

    /// Joins `paths` to the current one, keeping their first `variables`. Returns whether any of them arrives.
    fn gather(&mut self, mut alive: bool, paths: Vec<Path>, variables: usize) -> Outcome<bool> {
        self.frame.path.variables.truncate(variables);
        for mut path in paths.into_iter().rev() {
            path.variables.truncate(variables);
            if std::mem::replace(&mut alive, true) {
                self.absorb(path.live, &path)?;
            } else {
                self.frame.path = path;
            }
        }
        Ok(alive)
    }

    /// Joins `other`, which is the path taken where `test` holds, to the current path.
    fn absorb(&mut self, test: Reg, other: &Path) -> Outcome<()> {
        for (index, (_, theirs)) in other.variables.iter().enumerate() {
            let ours = self.frame.path.variables[index].1.clone();
            self.frame.path.variables[index].1 = self.select(test, theirs, &ours)?;
        }
        self.frame.path.live = self.tape.binary(Binary::Or, self.frame.path.live, other.live);
        Ok(())
    }

    /// If no path has jumped away since there were `jumps`, the condition is simply what it was then.
    fn resume(&mut self, live: Reg, jumps: usize) {
        if self.frame.jumps() == jumps {
            self.frame.path.live = live;
        }
    }

    fn both(&mut self, live: Reg, test: Reg) -> Reg {
        if self.tape.as_constant(live).is_some() { test } else { self.tape.binary(Binary::And, live, test) }
    }
}
