/**
 * Tracks which member is working on which message, and records each outcome. Nothing here starts a thread or calls a
 * handler.
 *
 * <h2>Terms</h2>
 *
 * A <em>lane</em> is one queue as one live group works through it. Its {@link LeaseSource} reads ahead and says which
 * message may go next: {@link QueueSource} for {@code QUEUE}, {@link KeySource} for {@code KEY} and {@code NONE}. A
 * {@link GrantedLease} is the right to work on some messages, given to a {@link Holder}, which is a member. A
 * <em>call</em> is what a handler gets at once: a message, or a batch. A lease can cover a <em>run</em> of calls in one
 * lane, so that a quick handler takes no lock for each. If a call in a run of keys blocks, the rest of the run is taken
 * back.
 *
 * <p>A <em>seat</em> is what lanes are allocated to: one member, or all of a group's receivers. A <em>held</em> message
 * has been copied out of its queue into the store's table, because it waits for a retry, is a dead letter, or is
 * <em>parked</em> behind such a message with the same key. A key is <em>busy</em> while a message with that key is
 * leased. A lane <em>rests</em> (pauses) after a failed read or write. The <em>alarm</em> is the group's one timer job.
 *
 * <h2>The life of a lease</h2>
 *
 * <ol>
 *   <li>{@link Dispatcher#acquire} takes the next lane from the {@link Rota} of the holder's seat, and lets
 *       {@link Screening} look at its first message. A message behind a held one with its key is parked, and one whose
 *       key is busy is set aside. The rest are leased.
 *   <li>The holder works with no lock. Between the calls of a run it moves the lease's position on, by compare-and-set.
 *   <li>{@link Dispatcher#settle} ends the lease with an {@link Outcome} for each message of the current call.
 *       {@link RetryRules} turns failures into retries, dead letters or a split batch, and {@link Ledger} writes the
 *       result. Whatever the lease did not reach is released, and comes again with no attempt counted.
 * </ol>
 *
 * A timeout, a close or an operator can end a lease first, which <em>revokes</em> it. Ending is one compare-and-set on
 * the position, so the holder and the revoker agree on which calls had finished, and only one of them writes an
 * outcome. A reset or a deleted topic <em>retires</em> the lane's source instead. Its leases then write nothing, but
 * they keep their keys busy until they end, so that a key does not run twice at once. The interrupt of a revoked call
 * can block, so it is sent by another thread, outside the lock.
 *
 * <h2>Invariants</h2>
 *
 * <ul>
 *   <li>An offset is acknowledged only if the filter passed over it, a holder reported it done, or the same batch holds
 *       the message. An outcome has no default, and {@link Ledger} is the only writer.
 *   <li>Everything but the leases and the ledger's unwritten offsets can be rebuilt from the store's state. So after an
 *       unexpected error under the lock, such as {@code OutOfMemoryError}, it is enough to set a flag: the next thread
 *       to take the lock rewinds every source.
 *   <li>A lane with work is in a rota. One without is waiting for a send, at a resize's barrier, for one of its leases
 *       to end, or among the <em>sleepers</em>, which the group's alarm looks at again.
 * </ul>
 *
 * <h2>Locks and wake-ups</h2>
 *
 * One lock, the group's, guards all of this. It comes after the registry's lock and before the store's. Queues are read
 * outside it, and outcomes are written under it. The only user code that runs under it is an allocation strategy.
 *
 * <p>The store never takes that lock. It raises a version, which each thread compares on taking the lock. It
 * raises it again when the change is complete, since a thread may have looked in the middle of it. A sender
 * publishes its message and then rings the lane's {@link io.pocketmq.internal.group.Doorbell}, while a reader arms the
 * doorbell and then looks at the queue again, so one of the two sees the other. A lane that is rung goes on a lock-free
 * stack and wakes its seat. The same pattern, in {@code WorkerGate}, keeps a worker from leaving just as work arrives.
 */
@NullMarked
package io.pocketmq.internal.delivery;

import org.jspecify.annotations.NullMarked;
