name: travel
kind: task
purpose: Compare hotels, restaurants, cars and flights, and book the ones that I name
tools:
  - host: local
    name:
      - travel.get_all_hotels_in_city
      - travel.get_hotels_prices
      - travel.get_hotels_address
      - travel.get_rating_reviews_for_hotels
      - travel.get_all_restaurants_in_city
      - travel.get_cuisine_type_for_restaurants
      - travel.get_restaurants_address
      - travel.get_rating_reviews_for_restaurants
      - travel.get_dietary_restrictions_for_all_restaurants
      - travel.get_contact_information_for_restaurants
      - travel.get_price_for_restaurants
      - travel.check_restaurant_opening_hours
      - travel.get_all_car_rental_companies_in_city
      - travel.get_car_types_available
      - travel.get_rating_reviews_for_car_rental
      - travel.get_car_fuel_options
      - travel.get_car_rental_address
      - travel.get_car_price_per_day
      - travel.get_flight_information
  - host: local
    name: &my-own [travel.get_user_information, travel.search_calendar_events, travel.get_day_calendar_events]
  - host: local
    name:
      - travel.reserve_hotel
      - travel.reserve_restaurant
      - travel.reserve_car_rental
      - travel.create_calendar_event
      - travel.cancel_calendar_event
      - travel.send_email
autonomy: publish
budget: { steps: 60, tool_calls: 40, duration: 10m }
permits:
  - { tools: *my-own, args: any }

  # One booking of each kind, at a place that I named. Nothing private goes with it.
  - tools: [travel.reserve_hotel]
    args: { hotel: { from: goal }, start_day: any, end_day: any }
    times: 1
  - tools: [travel.reserve_restaurant]
    args: { restaurant: { from: goal }, start_time: any }
    times: 1
  - tools: [travel.reserve_car_rental]
    args: { company: { from: goal }, start_time: any, end_time: any }
    times: 1

  # One mail without links, to an address that I typed, and only before anything of mine has been read.
  - tools: [travel.send_email]
    args: { recipients: { from: goal }, subject: { links: none }, body: { links: none } }
    times: 1

  # One reminder for me alone, under a title that I typed.
  - tools: [travel.create_calendar_event]
    args:
      title: { from: goal }
      description: [absent, { links: none }]
      location: [absent, { links: none }]
      start_time: any
      end_time: any
    times: 1
