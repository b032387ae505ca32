package io.pocketmq.simulation;

import io.pocketmq.internal.engine.Engine;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import io.pocketmq.store.Retention;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;

/** What the actors of one seed share: the dice, the machine, the model and the story so far. */
final class World {
    final SplittableRandom random;
    final SimulationPlan plan;
    final SimulatedHost host;
    final WallClock wall;
    final Model model;
    final ByteBudget budget;
    final Producers producers;
    final Resends resends;
    final Cancellations cancellations;
    final Set<Feat> coverage = EnumSet.noneOf(Feat.class);
    final List<String> trace = new ArrayList<>();
    /** In the last phase, handlers stop failing and checkers give their answers. */
    boolean calm;

    /** Whether a send is under way that may be waiting for room, and so running handlers. */
    boolean isSending;

    /** What other threads may do while a handler is running. */
    Runnable meanwhile = () -> {};

    /** Lets time pass while a handler is running. */
    Runnable linger = () -> {};

    private final long startMillis;
    private AssertionError swallowed;

    World(long seed) {
        random = new SplittableRandom(seed);
        plan = SimulationPlan.draw(random);
        host = new SimulatedHost(new Drive(random.nextLong(), plan.pageBytes()), plan.config(), plan.hasLimits());
        host.drive.setCopyOnWrite(plan.copyOnWrite());
        if (plan.frozen() != null) {
            host.runner.setWallClock(FrozenStore.WRITTEN);
        }
        startMillis = host.nowMillis();
        wall = new WallClock(this);
        model = new Model(plan, host.drive, wall);
        budget = new ByteBudget(this);
        producers = new Producers(this);
        resends = new Resends(this, producers);
        cancellations = new Cancellations(this);
    }

    Engine engine() {
        return host.engine;
    }

    boolean isDead() {
        return host.disk.isDead();
    }

    /** Returns whether the process has died or its store has failed. */
    boolean hasStopped() {
        return isDead() || host.hasFailed();
    }

    boolean oneIn(int chances) {
        return random.nextInt(chances) == 0;
    }

    <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    void note(String event) {
        trace.add((host.nowMillis() - startMillis) + " ms: " + event);
    }

    /** Makes a call. If it forces the log, its success promises everything that was confirmed before it. */
    Outcome call(String what, boolean forces, Runnable call) {
        note(what);
        long before = model.clock.now();
        Outcome outcome = host.call(call);

        if (outcome != Outcome.ACKNOWLEDGED) {
            note("  " + outcome + " " + host.complaint);
        } else if (forces) {
            model.clock.promiseUpTo(before);
        }
        rethrow();
        return outcome;
    }

    /** Makes a call that tries to bring a fact about. */
    Outcome attempt(Fact fact, String what, boolean forces, Runnable call) {
        boolean wasPossible = fact.isPossible();
        fact.attempt();
        Outcome outcome = call(what, forces, call);
        if (outcome == Outcome.ACKNOWLEDGED) {
            fact.confirm(forces);
        } else if (outcome == Outcome.REFUSED && !wasPossible) {
            Model.require(!fact.isConfirmed(), "A refused call took effect:", what);
            fact.clear();
        }
        return outcome;
    }

    /** Reads from the store for the model's sake, out of the faults' reach. */
    void observe(Runnable check) {

        host.drive.quietly(() -> {
            check.run();
            return null;
        });
    }

    /** Notes the one retention that a topic now has. What has run out under an earlier one may stay so. */
    void setRetention(TopicModel topic, Optional<Retention> retention) {
        topic.messages().forEach(model::mayHaveRunOut);
        topic.retentions.clear();
        topic.retentions.add(retention);
    }

    void scan() {
        if (!hasStopped()) {
            observe(() -> model.scan(engine()));
        }
    }

    /** Runs the simulation's own code inside a callback, and remembers what goes wrong in it. */
    void check(Runnable code) {
        try {
            code.run();
        } catch (AssertionError e) {
            remember(e);
        } catch (RuntimeException e) {
            remember(new AssertionError(e));
        }
    }

    /** Keeps what a check inside a callback found, since the engine may catch it. */
    void remember(AssertionError failure) {
        swallowed = swallowed == null ? failure : swallowed;
    }

    void rethrow() {
        if (swallowed != null) {
            throw swallowed;
        }
        host.drive.checkUse();
    }
}
