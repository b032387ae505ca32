package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.admin.RecoveryReport;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.simulation.Drive.Fault;
import io.pocketmq.simulation.DriveOperation.Kind;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/**
 * Runs one seed: random work and random faults against the real engine, checked against the {@link Model} after every
 * action and audited after every stop. At the end the faults cease, and everything that is owed has to be delivered.
 */
final class Simulation {
    private static final int FORCE_WITHIN_MILLIS = 500;
    /** Shorter than any retention age, so that the model sees each message before it can expire. */
    private static final int SLICE_MILLIS = 2500;

    private static final int MAX_DEPTH = 3;

    /** Bounds the time that a seed takes. */
    private static final long MOST_FLOODED_BYTES = 9 << 20;

    private record Moment(long elapsedMillis, long tick) {}

    private final long seed;
    private final World world;
    private final SplittableRandom random;
    private final SimulatedHost host;
    private final Drive drive;
    private final Model model;
    private final Producers producers;
    private final Administrator operator;
    private final Rewrites rewrites;
    /** Every group but the one that pulls. */
    private final List<SimulatedGroup> leasing = new ArrayList<>();

    private final List<SimulatedGroup> stages;
    private final List<SimulatedGroup> groups = new ArrayList<>();
    private final List<Runnable> actions = new ArrayList<>();
    private final Deque<Moment> awaitingForce = new ArrayDeque<>();
    /** Null unless the seed began with one, and it has not been deleted. */
    private FrozenStore frozen;

    private long elapsedMillis;
    private int failedForcesAtOpen;
    private long floodedBytes;
    private long watchedChanges;
    private int stops;
    private int depth;
    private boolean groupsExist;

    Simulation(long seed) {
        this.seed = seed;
        world = new World(seed);
        random = world.random;
        host = world.host;
        drive = host.drive;
        model = world.model;
        producers = world.producers;
        operator = new Administrator(world);
        rewrites = new Rewrites(world);
        leasing.add(SimulatedGroup.leasing(world, "queue", Ordering.QUEUE));
        leasing.add(SimulatedGroup.leasing(world, "key", Ordering.KEY));
        leasing.add(SimulatedGroup.leasing(world, "none", Ordering.NONE));
        if (world.oneIn(6)) {
            leasing.addAll(SimulatedGroup.broadcasting(world));
        }
        stages = Pipeline.groups(world);
        leasing.addAll(stages);
        SimulatedGroup puller = SimulatedGroup.pulling(world);
        groups.addAll(leasing);
        groups.add(puller);
        weigh(30, producers::send);
        weigh(world.plan.hasBudget() ? 3 : 0, this::flood);
        weigh(world.plan.stages() == 0 ? 0 : 1, this::feedPipeline);
        weigh(world.plan.lowering() == SimulationPlan.Lowering.WHILE_OPEN ? 6 : 0, world.budget::lowerWhileOpen);
        weigh(world.plan.leaps() ? 3 : 0, this::leap);
        SimulatedTerms terms = world.plan.terms();
        weigh(terms.window() == null ? 0 : 5, world.resends::resendAny);
        weigh(terms.expires() ? 2 : 0, operator::changeRetention);
        weigh(terms.quota() == null ? 0 : 4, this::fillQuota);
        weigh(terms.cancelsByKey() ? 2 : 0, world.cancellations::byKey);
        weigh(14, this::passTime);
        weigh(2, () -> world.pick(groups).join());
        weigh(8, () -> leasing.forEach(group -> group.members.receive()));
        // Each seed leaves out some kinds of action and doubles others, which reaches states that an even mix does not.
        vary(4, producers::sendAsync);
        vary(2, world.cancellations::byId);
        vary(3, producers::prepare);
        vary(3, producers::decide);
        vary(10, this::runSomeSteps);
        vary(3, this::flush);
        vary(1, () -> world.wall.step(random.nextInt(-8000, 8000)));
        vary(1, () -> world.pick(groups).beginOutage());
        vary(2, () -> world.pick(groups).leave());
        vary(5, puller::poll);
        vary(4, () -> leasing.forEach(group -> group.members.attend()));
        vary(3, this::intervene);
        vary(3, () -> world.pick(groups).operator.resolveDeadLetter());
        vary(2, this::reset);
        vary(2, operator::changeTopic);
        vary(2, operator::commitOffsets);
        vary(3, this::armFault);
        vary(1, this::changeCapacity);
        vary(1, operator::readBeside);
        vary(2, this::stop);
        host.beforeStep = this::watchShortLives;
        world.meanwhile = () -> insideHandler(this::duringHandler);
        world.linger = () -> insideHandler(this::linger);
    }

    private void weigh(int weight, Runnable action) {
        for (int i = 0; i < weight; i++) {
            actions.add(action);
        }
    }

    private void vary(int weight, Runnable action) {
        weigh(weight * world.pick(List.of(0, 1, 1, 1, 2)), action);
    }

    /** Runs the seed. A failure names it, and ends with the last events before it. */
    Simulation run() {
        try {
            setUp();
            for (int i = 0; i < world.plan.actions(); i++) {
                world.pick(actions).run();
                afterAction();
            }
            drain();
            return this;
        } catch (AssertionError | RuntimeException | Crash e) {
            List<String> last = trace().subList(Math.max(0, trace().size() - 25), trace().size());
            throw new AssertionError(
                    "Seed " + seed + " failed: " + e + "\nReplay it with: bin/simulate " + seed + " 1\n" + world.plan
                            + "\n" + String.join("\n", last),
                    e);
        }
    }

    SimulationPlan plan() {
        return world.plan;
    }

    List<String> trace() {
        return world.trace;
    }

    int messages() {
        return model.sent.size();
    }

    int stops() {
        return stops;
    }

    Set<Feat> feats() {
        return world.coverage;
    }

    int diskFailures() {
        return drive.failures();
    }

    private void setUp() {
        if (world.plan.hasBudget()) {
            world.coverage.add(Feat.HAD_A_BUDGET);
        }
        if (world.plan.frozen() != null) {
            frozen = new FrozenStore(world, world.plan.frozen());
            world.coverage.add(Feat.BEGAN_WITH_A_FROZEN_STORE);
        }
        drive.watch(this::checkStep);
        reopen(false, frozen == null);
        if (world.oneIn(10)) {
            armFault();
        }
        while (!groupsExist) {
            createTopics();
            for (SimulatedGroup group : groups) {
                if (!group.isLive()) {
                    group.join();
                    afterAction();
                }
            }
            groupsExist = groups.stream().allMatch(SimulatedGroup::isLive)
                    && lastingTopics()
                            .allMatch(topic -> model.topic(topic).created.isConfirmed())
                    && flush() == Outcome.ACKNOWLEDGED;
            afterAction();
        }
    }

    private void afterAction() {
        if (host.hasFailed()) {
            world.note("the store has failed at " + drive.struck());
            require(producers.probe() != Outcome.ACKNOWLEDGED, "A failed store took a send");
            stop();
        } else if (world.isDead()) {
            world.note("the process died at " + drive.struck());
            stop();
        }
        world.scan();
        groups.forEach(SimulatedGroup::checkAcknowledgements);
        producers.collect();
        awaitingForce.add(new Moment(elapsedMillis, model.clock.now()));
        world.rethrow();
    }

    private void stop() {
        stops++;
        boolean clean = false;
        if (!world.isDead() && world.oneIn(3)) {
            world.note("CLOSE");
            leasing.forEach(group -> group.members.beforeClose());
            clean = host.close();
        }
        if (clean) {
            model.clock.promiseUpTo(model.clock.now());
        }
        reopen(cutOrKill(), clean);
    }

    private boolean cutOrKill() {
        if (world.oneIn(3)) {
            world.note("KILL");
            host.kill();
            return false;
        }
        PowerCutDamage damage = PowerCutDamage.any(random);
        world.note("POWER CUT " + damage);
        host.powerCut(damage);
        world.budget.powerWasCut();
        return true;
    }

    /** Opens the store, through any number of faults during recovery, and audits it. */
    private void reopen(boolean powerWasCut, boolean clean) {
        boolean cacheLost = powerWasCut;
        boolean untouched = clean;
        if (world.oneIn(5)) {
            world.wall.step(random.nextInt(-5000, 20_000));
        }
        if (world.plan.leaps() && groupsExist && !world.calm && world.oneIn(3)) {
            world.wall.leap();
        } else {
            // Such an open applies retention. After a leap it would delete messages that the model has not seen yet.
            world.budget.lowerWhileClosed();
        }
        while (!tryOpen()) {
            world.note("  failed at " + drive.struck() + ": " + host.complaint);
            cacheLost |= cutOrKill();
            untouched = false;
            if (world.oneIn(2)) {
                drive.setCapacity(Long.MAX_VALUE);
            }
        }
        if (!cacheLost && drive.failedForces() == failedForcesAtOpen) {
            model.clock.promiseUpTo(model.clock.now());
        }
        RecoveryReport report = world.engine().admin().recovery();
        require(report.notes().stream().noneMatch(note -> note.contains("damaged")), report.notes());
        require(!untouched || report.replayedBytes() == 0, "A clean stop left the log to be replayed");
        failedForcesAtOpen = drive.failedForces();
        awaitingForce.clear();
        world.observe(() -> Audit.run(world));
        if (frozen != null) {
            world.observe(frozen::check);
        }
        for (SimulatedGroup group : groups) {
            group.reopened(clean, !untouched, groupsExist);
        }
        model.clock.promiseUpTo(model.clock.now()); // What recovery keeps, it forces.
        host.verify();
        producers.reopened();
        for (SimulatedGroup group : groups) {
            if (groupsExist && !world.oneIn(4) && !world.isDead()) {
                group.join();
            }
        }
        world.resends.afterReopen();
        if (world.isDead() || host.hasFailed()) {
            stop();
        }
    }

    private boolean tryOpen() {
        drive.disarm();
        if (!world.calm && world.oneIn(3)) {
            armFault();
        }
        world.note("OPEN");
        return host.tryOpen();
    }

    /** Aims at one kind of step, since most steps are plain writes and the rare kinds matter as much. */
    private void armFault() {
        Fault fault = world.pick(List.of(Fault.CRASH, Fault.CRASH, Fault.IO_ERROR, Fault.IO_ERROR, Fault.NO_SPACE));
        Kind kind = world.oneIn(3) ? null : world.oneIn(4) ? Kind.FORCE : world.pick(List.of(Kind.values()));
        int pass = random.nextInt(kind == null ? 60 : 5);
        world.note("arm " + fault + " after " + pass + " of " + (kind == null ? "any step" : kind));
        drive.arm(fault, pass, step -> kind == null || step.kind() == kind);
        drive.alsoFail(world.oneIn(4) ? random.nextInt(1, 4) : 0);
    }

    private void changeCapacity() {
        boolean limit = drive.freeBytes() == Long.MAX_VALUE;
        long capacity = limit ? drive.usedBytes() + random.nextInt(3 * world.plan.segmentBytes()) : Long.MAX_VALUE;
        world.note(limit ? "limit the disk to " + capacity : "free the disk");
        drive.setCapacity(capacity);
    }

    /** Sends ever smaller messages until all are refused, or they add up to the smallest budget. */
    private void flood() {
        if (floodedBytes >= MOST_FLOODED_BYTES) {
            return;
        } else if (!stages.isEmpty()) {
            // The pipeline is left with a backlog to drain in a full store, and often with a stage missing.
            if (world.oneIn(2)) {
                world.pick(stages).beginOutage();
            }
            for (int i = 0; i < 2 && !world.hasStopped(); i++) {
                feedPipeline();
            }
        }
        List<String> topics =
                world.pick(List.of(List.of("a"), List.of(Producers.UNREAD), List.of("a", Producers.UNREAD)));
        int longest = world.pick(List.of(200_000, 400_000, 800_000));
        long until = floodedBytes + SimulationPlan.SMALLEST_BUDGET;
        while (floodedBytes < until && longest > 20_000 && !world.hasStopped()) {
            int bytes = random.nextInt(longest / 2, longest);
            if (producers.send(world.pick(topics), bytes) == Outcome.ACKNOWLEDGED) {
                floodedBytes += bytes;
            } else {
                longest /= 3;
            }
        }
    }

    /** Sends large messages to the topic with a quota, which it first sets. */
    private void fillQuota() {
        TopicModel topic = model.topic(SimulatedTerms.QUOTA_TOPIC);
        if (topic.retentions.contains(Optional.empty())) {
            operator.setRetention(topic, null);
        }
        for (int left = 12; left > 0 && floodedBytes < 2 * MOST_FLOODED_BYTES && !world.hasStopped(); left--) {
            int bytes = random.nextInt(200_000, 800_000);
            floodedBytes += bytes;
            left = producers.send(topic.name, bytes) == Outcome.ACKNOWLEDGED ? left : 0;
        }
    }

    private void leap() {
        // In SYNC the model sees a message only once it is forced, and a leap could expire it in the same step.
        if (!world.plan.sync() || flush() == Outcome.ACKNOWLEDGED) {
            world.scan();
            world.wall.leap();
        }
    }

    /** Sends a burst, which is smaller for a longer pipeline. */
    private void feedPipeline() {
        int count = random.nextInt(1, 2 + (24 >> world.plan.stages()));
        while (count > 0 && !world.hasStopped() && producers.feedPipeline() == Outcome.ACKNOWLEDGED) {
            count--;
        }
    }

    private void runSomeSteps() {
        int steps = random.nextInt(1, 12);
        whileOthersSend("run " + steps + " steps", false, () -> {
            for (int i = 0; i < steps && !world.isDead(); i++) {
                host.runner.step();
            }
        });
    }

    /** Now and then sends from inside a force, a checkpoint or packing, as another thread would while the append lock is free. */
    private Outcome whileOthersSend(String what, boolean forces, Runnable call) {
        int failures = drive.failures();
        boolean ample = !world.plan.hasBudget()
                && drive.freeBytes() == Long.MAX_VALUE
                && world.plan.terms().quota() == null
                && world.plan.terms().maxIds() == 0
                && world.plan.terms().waitMillis() == 0;
        drive.watch(step -> {
            checkStep(step);
            // A SYNC sender would wait for the very force that it interrupts.
            boolean unlocked = step.name().startsWith("checkpoint")
                    || Rewrites.writesAPack(step)
                    || step.is(Kind.FORCE, "index")
                    || (step.kind() == Kind.FORCE && step.name().endsWith(".log") && !world.plan.sync());
            if (unlocked && ample && depth == 0 && !world.calm && drive.failures() == failures && world.oneIn(12)) {
                drive.watch(this::checkStep);
                world.note("  during " + step);
                world.observe(producers::sendAsync);
            }
        });
        try {
            return world.call(what, forces, call);
        } finally {
            drive.watch(this::checkStep);
        }
    }

    private void checkStep(DriveOperation step) {
        world.budget.check(step);
        rewrites.before(step);
        // In SYNC a checkpoint's force shows new messages, which the same step may go on to drop as the oldest.
        if (world.plan.sync()
                && world.plan.dropsOldest()
                && step.is(Kind.CREATE, "checkpoint")
                && StoredProgress.isOpen(world.engine())) {
            world.check(world::scan);
        }
        // No fault here damages what was forced, so a store that mends its indexes is covering for a missing force.
        if (step.is(Kind.CREATE, "index/rebuilding")) {
            world.remember(new AssertionError("The indexes had to be rebuilt"));
        }
    }

    /**
     * A stage's output can be parked behind a dead letter and then freed, and a timer's message can be dropped as the oldest,
     * with no delivery at which the model would look.
     */
    private void watchShortLives() {
        if ((world.plan.stages() > 0 || world.plan.dropsOldest())
                && model.isShortOfSpace()
                && watchedChanges != drive.changes()
                && world.engine() != null) {
            watchedChanges = drive.changes();
            world.check(world::scan);
        }
    }

    private void insideHandler(Runnable others) {
        if (depth == MAX_DEPTH || world.isSending || world.hasStopped()) {
            return;
        }
        depth++;
        world.note("  meanwhile:");
        try {
            others.run();
        } finally {
            depth--;
        }
        world.note("  back in the handler");
    }

    /** Does from inside a handler what other threads would, so that handlers overlap with each other and with changes. */
    private void duringHandler() {
        switch (random.nextInt(12)) {
            case 0 -> reset();
            case 1 -> operator.changeTopic();
            case 2 -> world.pick(groups).join();
            case 3 -> world.pick(groups).leave();
            case 4, 5 -> intervene();
            case 6 -> world.pick(leasing).members.attend();
            default -> {}
        }
        world.scan();
        for (int steps = random.nextInt(8); steps > 0 && !world.isDead(); steps--) {
            host.runner.step();
        }
    }

    /** Blocks a handler, for longer than acknowledgements are gathered and often for longer than its timeout. */
    private void linger() {
        host.runner.advance(Duration.ofMillis(random.nextInt(50, 700)));
        world.scan();
        checkNothingWaits();
    }

    private void checkNothingWaits() {
        leasing.forEach(group -> group.members.checkNothingWaits());
    }

    private void intervene() {
        SimulatedGroup group = world.pick(leasing);
        switch (random.nextInt(6)) {
            case 0, 1 -> group.operator.abandon();
            case 2, 3 -> group.operator.deadLetter();
            case 4 -> group.members.setConcurrency();
            default -> group.members.pauseOrResume();
        }
    }

    private void passTime() {
        advance(random.nextInt(world.oneIn(3) ? 3 * SLICE_MILLIS : 700));
    }

    private void advance(int millis) {
        for (int left = millis; left > 0; left -= SLICE_MILLIS) {
            int slice = Math.min(left, SLICE_MILLIS);
            whileOthersSend("advance " + slice, false, () -> host.runner.advance(Duration.ofMillis(slice)));
            if (world.isDead() || host.hasFailed()) {
                return;
            }
            elapsedMillis += slice;
            while (!awaitingForce.isEmpty()
                    && awaitingForce.peek().elapsedMillis() + FORCE_WITHIN_MILLIS <= elapsedMillis) {
                model.clock.promiseUpTo(awaitingForce.remove().tick());
            }
            world.scan();
            checkNothingWaits();
        }
    }

    private Outcome flush() {
        List<Runnable> promises =
                groups.stream().map(group -> group.operator.beforeFlush()).toList();
        Outcome outcome = whileOthersSend("flush", true, world.engine().store()::flush);
        if (outcome == Outcome.ACKNOWLEDGED) {
            promises.forEach(Runnable::run);
        }
        return outcome;
    }

    private void reset() {
        world.pick(groups).operator.reset();
    }

    /** Returns the topics that are never deleted, and that handlers rely on. */
    private Stream<String> lastingTopics() {
        return Stream.concat(Stream.of(SimulatedGroup.OUTPUT, Producers.UNREAD), Pipeline.topics(world.plan).stream());
    }

    private void createTopics() {
        for (String name :
                Stream.concat(lastingTopics(), GroupModel.TOPICS.stream()).toList()) {
            if (!model.topic(name).created.isConfirmed()) {
                operator.createTopic(model.topic(name));
                afterAction();
            }
        }
    }

    /** Ends the faults, and with no restart expects the store to finish its work and to take sends again. */
    private void drain() {
        world.note("CALM");
        world.calm = true;
        drive.disarm();
        drive.setCapacity(Long.MAX_VALUE);
        world.wall.correct();
        producers.closeTransactions();
        if (frozen != null) {
            world.observe(frozen::check);
            frozen.remove();
            frozen = null;
        }
        for (int round = 0; round < 60 && (round < 2 || !isIdle()); round++) {
            for (SimulatedGroup group : groups) {
                if (!group.isLive()) {
                    group.join();
                }
                group.members.resumeAll();
                group.members.attend();
                for (int turn = 0;
                        turn < 100 && (group.poll() || group.members.receive() || group.operator.resolveDeadLetter());
                        turn++) {
                    afterAction();
                }
            }
            advance(SLICE_MILLIS);
            afterAction();
            if (world.plan.hasBudget()) {
                operator.commitOffsets();
            }
        }
        groups.forEach(SimulatedGroup::checkDrained);
        require(
                isIdle(),
                "The store still holds",
                world.engine().admin().status().held(),
                "messages, of which these are scheduled:",
                world.engine().admin().scheduled(9));
        createTopics();
        List.copyOf(model.topics.values()).forEach(topic -> operator.setRetention(topic, null));
        expireEverything();
        require(producers.send() == Outcome.ACKNOWLEDGED || world.plan.maxHeld() < 6, "Sends did not resume");
        require(flush() == Outcome.ACKNOWLEDGED, "The last flush failed");
        afterAction();
        stop();
        require(host.close(), "The last close failed");
    }

    private void expireEverything() {
        // Whatever the clock has been through, this one must get the right time and expire by it.
        producers.send(Producers.UNREAD, 10);
        operator.commitOffsets();
        world.wall.step(world.wall.latestMillis()
                - host.nowMillis()
                + world.plan.retention().age().toMillis());
        advance(SLICE_MILLIS);
        advance(SLICE_MILLIS);
        for (TopicModel topic : world.plan.setsAge() ? model.topics.values() : List.<TopicModel>of()) {
            topic.messages().forEach(message -> require(message.isExpired(), message, "outlived its age"));
        }
        int segments = world.engine().admin().status().segments();
        require(
                segments <= 2,
                segments,
                "segments outlived their age:",
                world.engine().admin().pinnedBy());
    }

    private boolean isIdle() {
        return world.engine().admin().status().held() == 0 && groups.stream().allMatch(SimulatedGroup::isIdle);
    }
}
