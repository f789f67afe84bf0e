foreach(example word_count taxi_revenue fraud_alerts click_sessions click_attribution spending_table)
  weir_add_job(${example} ${example}.cpp)
endforeach()
