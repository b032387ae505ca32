package io.pocketmq.bench.run;

import io.pocketmq.bench.run.Trial.Figure;
import java.util.Optional;

/**
 * A line of the table, before it is measured. Every figure is a cost, so less is better.
 *
 * @param target the least ratio of the other's cost to ours or, with no other, the most that ours may be; 0 for none
 */
record Comparison(String work, Unit unit, Figure ours, String otherName, Optional<Figure> other, double target) {
    static Comparison of(String work, Unit unit, Figure ours) {
        return new Comparison(work, unit, ours, "", Optional.empty(), 0);
    }

    Comparison beside(String name, Figure figure) {
        return new Comparison(work, unit, ours, name, Optional.of(figure), 0);
    }

    Comparison target(double value) {
        return new Comparison(work, unit, ours, otherName, other, value);
    }
}
