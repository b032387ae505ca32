package io.pocketmq.internal.cli.options;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** RocketMQ's flags that select nothing in one store. They are accepted with their value, so that scripts run. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface Ignores {
    String BROKER = "-b --brokerAddr";
    String BROKER_NAME = "-b --brokerName";
    String CLUSTER_NAME = "-c --clusterName";
    String CLUSTER = "-c --cluster";

    /** Returns each flag as its names, separated by spaces. */
    String[] value();
}
