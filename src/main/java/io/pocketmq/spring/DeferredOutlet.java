package io.pocketmq.spring;

import io.pocketmq.message.Message;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Keeps sends and cancellations back, to pass them on in order once some work has succeeded. Not thread-safe. */
final class DeferredOutlet implements Outlet {
    private final List<Consumer<Outlet>> steps = new ArrayList<>();

    @Override
    public void send(List<Message> messages) {
        steps.add(target -> target.send(messages));
    }

    @Override
    public void cancelByKey(String topic, String key) {
        steps.add(target -> target.cancelByKey(topic, key));
    }

    void passTo(Outlet target) {
        List<Consumer<Outlet>> taken = List.copyOf(steps);
        steps.clear();
        taken.forEach(step -> step.accept(target));
    }
}
