/** The building blocks under producers and consumers, and the settings of the storage. */
@NullMarked
package io.pocketmq.store;

import org.jspecify.annotations.NullMarked;
