//! Lending a batch to the client's worker, which runs Claude Code because the daemon runs no programs.

use super::{Compressor, LeasedJob, next_or_why, queue, wire};
use crate::derive::extraction;
use crate::store::Reach;
use memward_protocol::compression::{Lease, LeaseRequest, Provider, WorkerReport};
use memward_protocol::problem::Problem;

impl Compressor {
    /// There is one worker at a time, so a new lease ends the last, whose worker has died.
    pub async fn lease(&self, request: LeaseRequest, reach: Reach) -> Result<Lease, Problem> {
        // A session's worker leaves the queue to the one that an import starts at its end.
        let gives_way = request.folder.is_some() && self.time_left_to_import().is_some();
        if gives_way || self.state.settings.current().compression.provider != Provider::Claude {
            return Ok(Lease::default());
        }
        extraction::catch_up(&self.state).await;
        queue::fill(&self.state, None).await?;
        let Some(job) = next_or_why(self, request, reach, &mut 0).await? else { return Ok(Lease::default()) };
        let id = u32::from_le_bytes(memward_protocol::random()).into();
        let question = Some(job.question.clone());
        *self.leased.lock().expect("never held across a panic") = Some(LeasedJob { id, job });
        Ok(Lease { question, id })
    }

    /// Fails, with the reason, if the report is of a failure.
    pub async fn hand_back(&self, id: Option<i64>, report: &WorkerReport) -> Result<(), Problem> {
        let leased = self.leased.lock().expect("never held across a panic").take_if(|leased| Some(leased.id) == id);
        let leased = leased.ok_or_else(|| Problem::not_found("that lease has ended: take another"))?;
        let outcome = wire::read_worker_report(report, &|said| leased.job.quote(&self.state, said));
        match queue::conclude(&self.state, leased.job, outcome).await? {
            Some(why) => Err(Problem::unavailable(why)),
            None => Ok(()),
        }
    }

    pub fn end_lease(&self) {
        self.leased.lock().expect("never held across a panic").take();
    }
}
