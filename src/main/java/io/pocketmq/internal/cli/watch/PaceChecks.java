package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.text.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Explains the backlog of a live group that is working. */
final class PaceChecks {
    private static final int LEAST_SAMPLE = 20;

    private final Patient group;
    private final double outRate;
    private final double inRate;
    private final String rates;

    PaceChecks(Patient group, double offsetRate, Instant now) {
        this.group = group;
        // Both rates count offsets, of which only those that pass the filter are work.
        this.outRate = offsetRate * passRate(group.backlog());
        this.inRate = group.topics().stream()
                .mapToDouble(topic -> Traffic.inRate(group.mq(), List.of(topic), now)
                        * (TagFilter.all()
                                        .equals(group.info().subscription().getOrDefault(topic.name(), TagFilter.all()))
                                ? 1
                                : passRate(group.mq().admin().sampleNewest(group.name(), topic.name()))))
                .sum();
        this.rates =
                String.format(Locale.ROOT, "Each second it handles %,.1f messages, and %,.1f arrive.", outRate, inRate);
    }

    private static double passRate(Operator.@Nullable Profile sample) {
        return sample == null || sample.read() == 0 ? 1 : (double) sample.passed() / sample.read();
    }

    /** Finds a ring of plain sends that leads from a group's handler back to a topic that it reads. */
    static Optional<Finding> ofLoop(Patient group, List<Operator.HandlerSend> sends) {
        Set<String> reached = new LinkedHashSet<>();
        Deque<String> senders = new ArrayDeque<>(List.of(group.name()));
        while (!senders.isEmpty()) {
            String sender = senders.remove();
            for (Operator.HandlerSend send : sends) {
                if (send.group().equals(sender)
                        && group.mq().findTopic(send.topic()).isPresent()
                        && reached.add(send.topic())) {
                    senders.addAll(group.mq().admin().groupsOf(send.topic()));
                }
            }
        }
        return group.topics().stream()
                .map(TopicInfo::name)
                .filter(reached::contains)
                .findFirst()
                .map(topic -> new Finding(
                        "loop",
                        // A filter may well keep the group from its own messages.
                        TagFilter.all().equals(group.info().subscription().get(topic)),
                        "Its handler makes plain sends that "
                                + (sends.contains(new Operator.HandlerSend(group.name(), topic))
                                        ? "go"
                                        : "come back, through other groups,")
                                + " to " + topic
                                + ", which it consumes. If it feeds itself, more concurrency only makes the loop faster.",
                        "Send with Delivery.send, which counts hops and ends a loop. To stop it for now, switch the group off.",
                        List.of(group.command("updateSubGroup", "-s false"))));
    }

    /** Returns whether it is less than a second's work behind. */
    private boolean keepsUp() {
        return group.waiting() == 0 || (outRate > 0 && group.waiting() <= outRate);
    }

    Optional<Finding> hotKey() {
        Operator.Profile sample = group.backlog();
        if (keepsUp()
                || outRate == 0
                || group.info().ordering() == Ordering.NONE
                || sample == null
                || sample.passed() < LEAST_SAMPLE) {
            return Optional.empty();
        }
        return sample.keys().stream()
                .limit(1)
                .filter(key -> key.count() * 2 > sample.passed())
                .findAny()
                .map(key -> new Finding(
                        "hotKey",
                        outRate <= inRate,
                        "The key " + Checks.quote(key.name()) + " has " + Text.share(key.count(), sample.passed())
                                + " of the sampled backlog, and one key is handled one message at a time. " + rates,
                        "More concurrency, members or queues will not help. Make the handler faster, or give these messages a finer key."
                                + (outRate > inRate
                                        ? " At this pace it catches up in about " + timeToCatchUp() + "."
                                        : ""),
                        List.of()));
    }

    private String timeToCatchUp() {
        return Text.duration(Duration.ofSeconds((long) Math.ceil(group.waiting() / (outRate - inRate))));
    }

    /** Explains a backlog that nothing blocks. */
    Optional<Finding> pace() {
        return keepsUp() ? Optional.empty() : hotKey().or(() -> Optional.of(withoutHotKey()));
    }

    private Finding withoutHotKey() {
        if (outRate == 0 && group.ofClients()) {
            return Finding.fault(
                    "stalled",
                    "It finished no message in the last second. A listener is slow or blocked, an orderly one keeps suspending its queue,"
                            + " or a lite pull consumer has not reported its offsets, which it does every five seconds.",
                    "Run this again in a few seconds. If it stays, look at the clients' logs and threads, which the store cannot see.");
        } else if (outRate == 0) {
            return Finding.fault(
                    "stalled",
                    "It finished no message in the last second. A handler call or its stage is slow, a receiver is not receiving or"
                            + " settling, or a pull consumer is not polling or committing.",
                    "See what the application's threads are doing.",
                    group.command("consumerStatus", "-s"));
        } else if (outRate > inRate) {
            return Finding.note("catchingUp", "Nothing blocks it. " + rates, "Wait about " + timeToCatchUp() + ".");
        }
        List<QueueLag> queues = group.queues();
        QueueLag worst = Collections.max(queues, Comparator.comparingLong(QueueLag::backlog));
        boolean byQueue = group.info().ordering() == Ordering.QUEUE;
        if (byQueue && queues.size() > 1 && worst.backlog() > 0.8 * group.waiting()) {
            return Finding.fault(
                    "hotQueue",
                    "Most of the backlog is in " + worst.queue() + ", which one handler works through. " + rates,
                    group.ofClients()
                            ? "Spread the messages more evenly."
                            : "Use Ordering.KEY, or spread the keys more evenly.");
        }
        String problem = "Nothing blocks it, but it is too slow. " + rates;
        int calls = group.info().members().stream()
                .mapToInt(MemberInfo::concurrency)
                .sum();
        int most = group.info().members().stream()
                .mapToInt(MemberInfo::concurrency)
                .max()
                .orElse(0);
        if (calls == 0) {
            return Finding.fault(
                    "slow",
                    problem,
                    "Have the application work on more messages at once"
                            + (byQueue && !group.ofClients() ? ", or use Ordering.KEY." : "."));
        } else if (byQueue && calls >= queues.size()) {
            return Finding.fault(
                    "slow", problem, "It has a call for each queue already. Add queues, or use Ordering.KEY.");
        }
        return Finding.fault(
                "slow",
                problem,
                "Raise its concurrency, unless the handler waits for something that is at its own limit.",
                group.command("setConcurrency", "-c " + Math.min(65_536, 2 * most)));
    }
}
