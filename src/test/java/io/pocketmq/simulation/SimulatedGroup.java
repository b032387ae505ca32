package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * One consumer group of the simulation, with either one pull consumer or {@link Members} that take leases. The store keeps a
 * group for each broadcast member, and so does the simulation.
 */
final class SimulatedGroup {
    /** The topic that handlers publish to. It is never deleted. */
    static final String OUTPUT = "out";

    private static final String BROADCAST = "cast";

    final Members members;
    final GroupOperator operator;

    private final World world;
    private final GroupModel expected;
    private final Calls calls;
    private final String name;
    private final boolean pulls;

    private PullConsumer puller;
    /** A poll runs other groups' handlers, which must not close the member under it. */
    private boolean polling;

    /** How many more times it declines to join. */
    private int absences;

    private SimulatedGroup(World world, String name, Ordering ordering, TagFilter filter, boolean pulls) {
        this(world, new GroupModel(name, GroupModel.TOPICS, null, ordering, filter, world), pulls);
    }

    private SimulatedGroup(World world, GroupModel expected, boolean pulls) {
        this.world = world;
        this.name = expected.name;
        this.pulls = pulls;
        this.expected = expected;
        calls = new Calls(world, expected);
        members = new Members(world, expected, calls);
        operator = new GroupOperator(world, expected, calls);
    }

    static SimulatedGroup leasing(World world, String name, Ordering ordering) {
        return new SimulatedGroup(world, name, ordering, anyFilter(world), false);
    }

    static SimulatedGroup pulling(World world) {
        return new SimulatedGroup(world, "puller", Ordering.QUEUE, anyFilter(world), true);
    }

    /** Returns the group that consumes one topic of a pipeline, and sends to the next unless that is null. */
    static SimulatedGroup stage(World world, String topic, String target) {
        Ordering ordering = world.pick(List.of(Ordering.values()));
        return new SimulatedGroup(
                world,
                new GroupModel("from-" + topic, List.of(topic), target, ordering, TagFilter.all(), world),
                false);
    }

    /** Returns two broadcast members of one group. */
    static List<SimulatedGroup> broadcasting(World world) {
        Ordering ordering = world.pick(List.of(Ordering.values()));
        TagFilter filter = anyFilter(world);
        return List.of(
                new SimulatedGroup(world, BROADCAST + "@left", ordering, filter, false),
                new SimulatedGroup(world, BROADCAST + "@right", ordering, filter, false));
    }

    private static TagFilter anyFilter(World world) {
        return world.oneIn(2) ? TagFilter.all() : TagFilter.of("wanted");
    }

    boolean isLive() {
        return puller != null || !members.isEmpty();
    }

    void join() {
        if (absences > 0 && !world.calm) {
            absences--;
            return;
        }
        expected.membersChanged();
        ConsumerBuilder builder = expected.broadcastId() == null
                ? world.engine().consumer(name)
                : world.engine().consumer(BROADCAST).broadcast();
        builder.ordering(expected.ordering);
        expected.topics.forEach(topic -> builder.subscribe(topic, expected.filter));
        if (!pulls) {
            members.join(builder);
        } else if (puller == null) {
            world.call("join " + name, false, () -> puller = builder.pull());
        }
    }

    /** Closes every member, and keeps the group away through several restarts or for the rest of the faults. */
    void beginOutage() {
        world.note("OUTAGE of " + name);
        world.coverage.add(Feat.HAD_AN_OUTAGE);
        absences = world.random.nextInt(1, 8);
        while (isLive() && !world.hasStopped()) {
            leave();
        }
    }

    void leave() {
        expected.membersChanged();
        if (puller != null && !polling) {
            world.call("leave " + name, false, puller::close);
            puller = null;
        } else {
            members.leave();
        }
    }

    /** Polls, and then commits or rewinds. Returns whether there was anything to poll. */
    boolean poll() {
        List<StoredMessage> polled = new ArrayList<>();
        if (puller == null) {
            return false;
        }
        polling = true;
        Outcome asked = world.call("poll", false, () -> polled.addAll(puller.poll(20, Duration.ZERO)));
        polling = false;
        if (asked != Outcome.ACKNOWLEDGED) {
            return false;
        }
        List<Sent> inputs = calls.recognise(polled);
        Outcome outcome = !world.calm && world.oneIn(4) ? Outcome.REFUSED : world.call("commit", false, puller::commit);
        if (outcome == Outcome.REFUSED) {
            world.call("rewind", false, puller::rewind);
        } else {
            inputs.forEach(input -> expected.handled(input, false, world.host.drive.failures()));
        }
        return !polled.isEmpty();
    }

    void checkAcknowledgements() {
        expected.checkAcknowledgements();
    }

    void reopened(boolean clean, boolean crashed, boolean exists) {
        members.clear();
        calls.clear();
        puller = null;
        expected.reopened(clean, world.host.drive.failures());
        if (crashed) {
            expected.crashed();
        }
        expected.checkAcknowledgements();
        if (exists) {
            operator.reopened();
        }
    }

    /** Returns whether the store says that the group has nothing left to do. */
    boolean isIdle() {
        var lag = world.engine().admin().lag(name);
        return lag.total() + lag.retrying() + lag.parked() + lag.dead() == 0;
    }

    void checkDrained() {
        expected.drained(
                world.engine().admin().lag(name).lost(),
                world.engine().admin().lag(name).expired());
        require(isIdle(), name, "still lags:", world.engine().admin().lag(name));
    }
}
