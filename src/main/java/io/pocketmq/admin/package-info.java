/** Operating a store: the calls, and the immutable reports that they return. */
@NullMarked
package io.pocketmq.admin;

import org.jspecify.annotations.NullMarked;
