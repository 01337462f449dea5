//! What each fault does. Every method gives the right answer unless its fault is planted.

use super::FabricFault::{self, *};
use crate::fabric::address_vector::AddressVector;
use crate::fabric::decisions::Decisions;
use crate::fabric::endpoint::{Endpoint, Life, Progress};
use crate::fabric::matching::{Message, Pattern, Receive};
use crate::{Correct, Guard, Primitives, RawHandle};
use std::collections::VecDeque;
use tenure_api::{Code, Id, Payload};

impl Decisions for Option<FabricFault> {
    fn mixes_kinds(&self) -> bool {
        *self == Some(KindsMix) || Correct.mixes_kinds()
    }

    fn tags_agree(&self, pattern: Pattern, tag: u64) -> bool {
        match self {
            Some(TagsCutShort) => (pattern.tag ^ tag) as u32 & !pattern.ignore as u32 == 0,
            Some(MaskAppliedToOneSide) => pattern.tag == tag & !pattern.ignore,
            _ => Correct.tags_agree(pattern, tag),
        }
    }

    fn filters_sources(&self, is_directed: bool) -> bool {
        *self == Some(SourceAlwaysFilters) || Correct.filters_sources(is_directed)
    }

    fn is_from<P: Primitives>(
        &self,
        wanted: RawHandle,
        sender: RawHandle,
        peers: &AddressVector<P>,
    ) -> bool {
        match self {
            Some(StrangerFitsDirected) if peers.find(sender).is_none() => true,
            _ => Correct.is_from(wanted, sender, peers),
        }
    }

    fn choose_receive(
        &self,
        posted: &VecDeque<Receive>,
        fits: impl Fn(&Receive) -> bool,
    ) -> Option<usize> {
        let first = |is_directed| {
            posted.iter().position(|receive| receive.from.is_some() == is_directed && fits(receive))
        };
        match self {
            Some(DirectedOvertakesWildcard) => first(true).or(first(false)),
            Some(ListHeadTakenForReceive) if first(true).and(first(false)).is_some() => {
                Some(posted.len())
            }
            Some(NewestReceiveFirst) => posted.iter().rposition(fits),
            _ => Correct.choose_receive(posted, fits),
        }
    }

    fn take_message<P: Primitives>(
        &self,
        unexpected: &mut VecDeque<Message<P>>,
        fits: impl Fn(&Message<P>) -> bool,
    ) -> Option<Message<P>> {
        match self {
            Some(NewestMessageFirst) => unexpected.remove(unexpected.iter().rposition(fits)?),
            Some(UnexpectedNotSearched) => None,
            Some(UnexpectedKept) => {
                let kept = unexpected.iter().find(|message| fits(message))?;
                Some(Message { sender: kept.sender.clone(), ..*kept })
            }
            _ => Correct.take_message(unexpected, fits),
        }
    }

    fn add_receive<P: Primitives>(
        &self,
        endpoint: &Endpoint<P>,
        life: Guard<'_, P, Life<P>>,
        receive: Receive,
    ) -> Result<(), Code> {
        match self {
            Some(PostRacesArrival) => {
                drop(life);
                Correct.add_receive(endpoint, endpoint.lock(), receive)
            }
            _ => Correct.add_receive(endpoint, life, receive),
        }
    }

    fn buffered(&self, contents: Payload<Id>) -> Payload<Id> {
        match self {
            Some(UnexpectedNotCopied) => Payload::Corrupt,
            _ => Correct.buffered(contents),
        }
    }

    fn reported_tag(&self, pattern: Option<Pattern>, sent: Option<u64>) -> Option<u64> {
        match self {
            Some(ReceivesOwnTagReported) => pattern.map(|pattern| pattern.tag),
            _ => Correct.reported_tag(pattern, sent),
        }
    }

    fn reported_source<P: Primitives>(
        &self,
        sender: RawHandle,
        peers: &AddressVector<P>,
    ) -> RawHandle {
        let wrong = match self {
            Some(SourceAlwaysFirst) => peers.first(),
            Some(StrangerReportedAsFirst) if peers.find(sender).is_none() => peers.first(),
            _ => None,
        };
        wrong.unwrap_or_else(|| Correct.reported_source(sender, peers))
    }

    fn is_truncated(&self, length: u64, capacity: u64) -> bool {
        match self {
            Some(ExactFitTruncated) => length >= capacity,
            Some(WholeLengthReported) => false,
            _ => Correct.is_truncated(length, capacity),
        }
    }

    fn reported_length(&self, length: u64, capacity: u64) -> u64 {
        match self {
            Some(WholeLengthReported) => length,
            _ => Correct.reported_length(length, capacity),
        }
    }

    fn reported_overflow(&self, length: u64, capacity: u64) -> u64 {
        match self {
            Some(OverflowLeftZero) => 0,
            _ => Correct.reported_overflow(length, capacity),
        }
    }

    fn error_field(&self, error: Code) -> Code {
        match self {
            Some(NegativeError) => -error,
            _ => Correct.error_field(error),
        }
    }

    fn take_cancelled(
        &self,
        posted: &mut VecDeque<Receive>,
        operation: RawHandle,
    ) -> Option<Receive> {
        match self {
            Some(CancelledStaysPosted) => {
                posted.iter().find(|receive| receive.operation == operation).cloned()
            }
            Some(CancelTakesNewest) => posted.pop_back(),
            _ => Correct.take_cancelled(posted, operation),
        }
    }

    fn reports_cancel(&self) -> bool {
        *self != Some(CancelIsSilent) && Correct.reports_cancel()
    }

    fn status_of_discarded(&self) -> Option<Code> {
        match self {
            Some(CloseCancelsReceives) => Some(Code::FI_ECANCELED),
            _ => Correct.status_of_discarded(),
        }
    }

    fn is_busy(&self, users: usize) -> bool {
        *self != Some(UsersNotCounted) && Correct.is_busy(users)
    }

    fn checks_before_tearing_down(&self) -> bool {
        *self != Some(RefusedCloseTearsDown) && Correct.checks_before_tearing_down()
    }

    fn has_progress_thread(&self, progress: Progress) -> bool {
        *self != Some(AutomaticNeedsPolling) && Correct.has_progress_thread(progress)
    }

    fn traffic_wakes_readers(&self) -> bool {
        *self != Some(LostWakeUp) && Correct.traffic_wakes_readers()
    }

    fn packets_per_visit(&self, waiting: usize) -> usize {
        match self {
            Some(OnePacketPerVisit) => 1,
            _ => Correct.packets_per_visit(waiting),
        }
    }

    fn acknowledges(&self) -> bool {
        *self != Some(NoAcknowledgement) && Correct.acknowledges()
    }
}
