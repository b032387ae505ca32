package io.pocketmq.internal.member;

import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.delivery.Holder;
import io.pocketmq.internal.delivery.Polls;
import io.pocketmq.internal.group.Member;
import io.pocketmq.internal.group.Seat;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** A member that reads its lanes on the caller's thread, and commits them itself. Thread-safe. */
final class PullMember implements PullConsumer, Registry.Joiner {
    private final MemberContext context;
    private final RunningGroup group;
    private final Waiters waiters;
    private final Holder holder;
    private final Set<MessageQueue> paused = ConcurrentHashMap.newKeySet();

    PullMember(MemberContext context, RunningGroup group, String id, MemberSpec spec) {
        this.context = context;
        this.group = group;
        this.waiters = new Waiters(context.store().runner());
        Member member = new Member(id, spec, new Seat(Seat.Kind.POLLS, spec, waiters::signal));
        this.holder = new Holder(member, Holder.Style.PULL, 1, Optional::empty);
    }

    @Override
    public Holder holder() {
        return holder;
    }

    @Override
    public List<StoredMessage> poll(int maxMessages, Duration timeout) {
        Checks.between("number of messages to poll", maxMessages, 1, Integer.MAX_VALUE);
        long nanos = Checks.timeoutNanos("timeout", timeout);
        holder.member().checkOpen();
        return waiters.await(context.store(), holder.member(), nanos, () -> {
            List<StoredMessage> messages = group.dispatcher().pull(holder, polls -> polls.poll(maxMessages, paused));
            group.followUp();
            return messages;
        });
    }

    @Override
    public void commit() {
        change(Polls::commit);
    }

    @Override
    public void rewind() {
        change(polls -> polls.rewind(queue -> true));
    }

    @Override
    public void assign(Collection<MessageQueue> queues) {
        MemberSpec spec = holder.spec();
        Set<MessageQueue> wanted = new TreeSet<>();
        for (MessageQueue queue : Checks.present("list of queues", queues)) {
            if (!spec.topics().containsKey(Checks.present("queue", queue).topic())) {
                throw new IllegalArgumentException(
                        "Queue " + queue + " is not of a topic that group " + spec.group() + " subscribes to");
            }
            wanted.add(
                    context.store().state().topic(queue.topic()) == null
                            ? queue
                            : context.topics().require(queue).name);
        }
        change(polls -> polls.assign(wanted));
    }

    @Override
    public void seek(MessageQueue queue, long offset) {
        change(polls -> polls.seek(context.topics().require(queue), offset));
    }

    @Override
    public void pause(MessageQueue queue) {
        change(polls -> paused.add(Checks.present("queue", queue)));
    }

    @Override
    public void resume(MessageQueue queue) {
        change(polls -> {
            paused.remove(Checks.present("queue", queue));
            polls.resume(queue);
        });
    }

    private void change(Consumer<Polls> work) {
        group.dispatcher().pull(holder, polls -> {
            holder.member().checkOpen();
            work.accept(polls);
            return true;
        });
        group.followUp();
    }

    @Override
    public Set<MessageQueue> assignment() {
        return group.assignment(holder);
    }

    @Override
    public void close() {
        context.registry().leave(group, holder);
    }
}
