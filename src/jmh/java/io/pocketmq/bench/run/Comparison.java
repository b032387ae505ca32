package io.pocketmq.bench.run;

import io.pocketmq.bench.run.Trial.Figure;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A line of the table, before it is measured. Every figure is a cost, so less is better.
 *
 * @param leads whether it is one of the lines that a user would choose by, which come first and are drawn
 */
record Comparison(String work, Unit unit, Figure ours, String otherName, Optional<Figure> other, boolean leads) {
    static Comparison of(String work, Unit unit, Figure ours) {
        return new Comparison(work, unit, ours, "", Optional.empty(), false);
    }

    Comparison beside(String name, Figure figure) {
        return new Comparison(work, unit, ours, name, Optional.of(figure), false);
    }

    Comparison leadingIf(boolean condition) {
        return new Comparison(work, unit, ours, otherName, other, condition);
    }

    Comparison alone() {
        return of(work, unit, ours);
    }

    Comparison besideCommit(String commit) {
        return beside(commit, ours.trial().onEarlierCommit().figure(ours.name()));
    }

    Comparison withTrials(UnaryOperator<Trial> change) {
        UnaryOperator<Figure> changed = figure -> change.apply(figure.trial()).figure(figure.name());
        return new Comparison(work, unit, changed.apply(ours), otherName, other.map(changed), leads);
    }

    Stream<Trial> trials() {
        return Stream.concat(Stream.of(ours), other.stream()).map(Figure::trial);
    }
}
